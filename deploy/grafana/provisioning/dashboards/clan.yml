apiVersion: 1
providers:
  - name: clan
    folder: CLAN
    type: file
    options: {path: /etc/grafana/dashboards}
