apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "clan.labels" . | nindent 4 }}
spec:
  selector: {{- include "clan.labels" . | nindent 4 }}
  ports: [{name: http, port: 8000, targetPort: http}]
---
# Resolves to every worker, ready or not, for Prometheus to scrape.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-workers
  labels: {{- include "clan.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "clan.labels" . | nindent 4 }}
  ports: [{name: http, port: 8000, targetPort: http}]
