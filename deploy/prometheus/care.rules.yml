# Every worker reports every home, so these rules take the maximum across workers and never the sum.
groups:
  - name: care
    rules:
      # A warning that was answered and has risen to urgent is waiting again.
      - record: clan:alert_waiting
        expr: |
          max by (alert, home, ward, room, kind, severity) (clan_alert_info{handled="no"})
          unless on (alert, severity) clan_alert_info{handled="yes"}

      - alert: ResidentAlert
        expr: clan:alert_waiting
        labels: {audience: carers}
        # The summary changes as an episode goes on. As a label, it would notify again each time.
        annotations: &episode
          summary: >-
            {{ with printf "clan_alert_info{alert=%q}" $labels.alert | query }}{{ . | first | label "summary" }}{{ end }}
          link: "{{ $externalLabels.console }}/#/alert/{{ $labels.alert }}"

      # Not `for: 10m`, which would count from zero again whenever a worker restarts.
      - alert: ResidentAlertUnanswered
        expr: |
          clan:alert_waiting{severity="urgent"}
          and on (alert) max_over_time(clan:alert_waiting{severity="urgent"}[1h] offset 10m)
        labels: {audience: manager}
        annotations: *episode
