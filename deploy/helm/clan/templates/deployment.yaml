{{- $scheme := ternary "HTTPS" "HTTP" (hasKey .Values.env "CLAN_TLS_CERT") }}
{{- $bundles := list }}
{{- range .Values.bundles.names }}{{ $bundles = append $bundles (printf "/bundles/%s" .) }}{{ end }}
{{- $state := .Values.state.existingClaim }}
{{- if not (or $state $bundles) }}{{ fail "set state.existingClaim, or bundles.names" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "clan.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "clan.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "clan.labels" . | nindent 8 }}
    spec:
      # A Service named clan would otherwise set CLAN_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "clan.labels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clan
          image: {{ required "set image" .Values.image | quote }}
          ports: [{name: http, containerPort: 8000}]
          envFrom:
            - secretRef: {name: {{ required "set existingSecret" .Values.existingSecret | quote }}}
          env:
            - {name: CLAN_KAFKA, value: {{ required "set kafka" .Values.kafka | quote }}}
            {{- if $bundles }}
            - {name: CLAN_BUNDLES, value: {{ join ":" $bundles | quote }}}
            {{- end }}
            {{- if or .Values.timezone (not $bundles) }}
            - {name: CLAN_TIMEZONE, value: {{ required "set timezone" .Values.timezone | quote }}}
            {{- end }}
            {{- if not $state }}
            - {name: CLAN_ARCHIVE_DAYS, value: "0"}
            {{- end }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            failureThreshold: 36
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          # Not /readyz: that fails on every worker at once while Kafka is away, and carers would lose the console.
          readinessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- if $bundles }}
            - {name: bundles, mountPath: /bundles, readOnly: true}
            {{- end }}
            {{- if $state }}
            - {name: state, mountPath: /state}
            {{- end }}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.certificatesSecret }}
            - {name: certificates, mountPath: /certificates, readOnly: true}
            {{- end }}
      volumes:
        {{- if $bundles }}
        - name: bundles
          persistentVolumeClaim:
            claimName: {{ required "set bundles.existingClaim" .Values.bundles.existingClaim | quote }}
            readOnly: true
        {{- end }}
        {{- with $state }}
        - {name: state, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.certificatesSecret }}
        - {name: certificates, secret: {secretName: {{ quote . }}}}
        {{- end }}
