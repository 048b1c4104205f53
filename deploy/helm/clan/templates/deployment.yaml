{{- $scheme := ternary "HTTPS" "HTTP" (hasKey .Values.env "CLAN_TLS_CERT") }}
{{- $bundles := list }}
{{- range .Values.bundles.names }}{{ $bundles = append $bundles (printf "/bundles/%s" .) }}{{ end -}}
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
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: clan
          image: {{ required "set image" .Values.image | quote }}
          ports: [{name: http, containerPort: 8000}]
          envFrom:
            - secretRef: {name: {{ required "set existingSecret" .Values.existingSecret | quote }}}
          env:
            - {name: CLAN_KAFKA, value: {{ required "set kafka" .Values.kafka | quote }}}
            - {name: CLAN_BUNDLES, value: {{ join ":" $bundles | required "set bundles.names" | quote }}}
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
            - {name: bundles, mountPath: /bundles, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.certificatesSecret }}
            - {name: certificates, mountPath: /certificates, readOnly: true}
            {{- end }}
      volumes:
        - name: bundles
          persistentVolumeClaim:
            claimName: {{ required "set bundles.existingClaim" .Values.bundles.existingClaim | quote }}
            readOnly: true
        - {name: tmp, emptyDir: {}}
        {{- with .Values.certificatesSecret }}
        - {name: certificates, secret: {secretName: {{ quote . }}}}
        {{- end }}
