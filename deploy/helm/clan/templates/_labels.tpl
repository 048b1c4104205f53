{{- define "clan.labels" -}}
app.kubernetes.io/name: clan
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}
