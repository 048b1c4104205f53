groups:
  - name: operations
    rules:
      - alert: Watchdog
        expr: vector(1)
        labels: {audience: watchdog}
        annotations:
          summary: Prometheus and Alertmanager work. Raise the alarm if this stops arriving.

      - alert: ClanDown
        expr: absent(clan_up{part="stream"} == 1)
        for: 1m
        labels: {audience: everyone, severity: urgent}
        annotations:
          summary: CLAN is not watching any home, and will raise no alerts. Check on residents in person.

      - alert: ClanAlertsUnreadable
        expr: max(clan_care_up) == 0
        for: 1m
        labels: {audience: everyone, severity: urgent}
        annotations:
          summary: CLAN cannot read its alerts, so new ones reach nobody. Check on residents in person.

      - alert: ClanAlertsOmitted
        expr: max(clan_care_omitted{what="alerts"}) > 0
        labels: {audience: everyone, severity: urgent}
        annotations:
          summary: Too many alerts are waiting for all of them to be sent. See the console.

      - alert: ClanNoEvents
        expr: sum(increase(clan_events_total[30m])) == 0 and sum(clan_homes) > 0
        for: 30m
        labels: {audience: operators, severity: urgent}
        annotations:
          summary: No home has sent an event for an hour.

      - alert: ClanWorkerDown
        expr: up{job="clan"} == 0
        for: 2m
        labels: {audience: operators, severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ClanPartFailing
        expr: clan_up == 0
        for: 2m
        labels: {audience: operators, severity: warning}
        annotations:
          summary: "{{ $labels.part }} fails on {{ $labels.instance }}. Its log says why."

      - alert: ClanLagging
        expr: sum by (stage) (clan_lag_records) > 1000
        for: 5m
        labels: {audience: operators, severity: urgent}
        annotations:
          summary: "{{ $value }} records wait at the {{ $labels.stage }} stage, so alerts are late."

      - alert: ClanRejecting
        expr: sum by (cause) (rate(clan_rejected_total[10m])) > 0.05 * scalar(sum(rate(clan_events_total[10m])))
        for: 15m
        labels: {audience: operators, severity: warning}
        annotations:
          summary: Over 5% of events are rejected as {{ $labels.cause }}.

      - alert: ClanSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(clan_http_seconds_bucket{route="/score"}[5m]))) > 0.25
        for: 10m
        labels: {audience: operators, severity: warning}
        annotations:
          summary: Over 1% of /score requests take more than 250 ms.

      - alert: ClanBundleRefused
        expr: sum(increase(clan_reloads_total{outcome="refused"}[30m])) > 0
        labels: {audience: operators, severity: warning}
        annotations:
          summary: A new bundle was refused and the old one still serves. /models says why.

      - alert: ClanVersionsDiffer
        expr: count by (model) (count by (model, version) (clan_model_info)) > 1
        for: 10m
        labels: {audience: operators, severity: warning}
        annotations:
          summary: Workers serve different versions of {{ $labels.model }}.

      - alert: ClanDrift
        expr: max(clan_threshold_ratio{quantile="0.5"}) > 1.5
        for: 1d
        labels: {audience: operators, severity: warning}
        annotations:
          summary: Half of the homes need over 1.5 times the bundle's threshold. Retrain it on recent data.

      - alert: NotificationsFailing
        expr: sum by (integration) (increase(alertmanager_notifications_failed_total[15m])) > 0
        labels: {audience: operators, severity: urgent}
        annotations:
          summary: Alertmanager could not deliver by {{ $labels.integration }}.
