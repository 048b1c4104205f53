# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [care.rules.yml, operations.rules.yml]
evaluation_interval: 1m

tests:
  - name: two workers raise one alert, which ends as soon as either knows that it is handled
    interval: 1m
    external_labels: {console: "https://clan.example"}
    input_series:
      - series: clan_alert_info{instance="a",alert="e1",home="flat-1",ward="east",kind="novel_activity",severity="warning",handled="no",summary="Odd."}
        values: 1x20
      - series: clan_alert_info{instance="b",alert="e1",home="flat-1",ward="east",kind="novel_activity",severity="warning",handled="no",summary="Odd."}
        values: 1x14 stale
      - series: clan_alert_info{instance="b",alert="e1",home="flat-1",ward="east",kind="novel_activity",severity="warning",handled="yes",summary="Odd."}
        values: _x15 1x5
    alert_rule_test:
      - alertname: ResidentAlert
        eval_time: 0m
        exp_alerts:
          - exp_labels: {alert: e1, home: flat-1, ward: east, kind: novel_activity, severity: warning, audience: carers}
            exp_annotations: {summary: Odd., link: "https://clan.example/#/alert/e1"}
      - {alertname: ResidentAlertUnanswered, eval_time: 14m}
      - {alertname: ResidentAlert, eval_time: 15m}

  - name: an urgent alert escalates after ten minutes, though the worker restarts meanwhile
    interval: 1m
    input_series:
      - series: clan_alert_info{alert="e2",home="flat-2",kind="inactivity",severity="urgent",handled="no",summary="Still."}
        values: 1x5 stale _ 1x4 stale
    alert_rule_test:
      - {alertname: ResidentAlertUnanswered, eval_time: 9m}
      - alertname: ResidentAlertUnanswered
        eval_time: 10m
        exp_alerts:
          - exp_labels: {alert: e2, home: flat-2, kind: inactivity, severity: urgent, audience: manager}
            exp_annotations: {summary: Still., link: "/#/alert/e2"}
      - {alertname: ResidentAlertUnanswered, eval_time: 13m}

  - name: a rise to urgent asks again with its room, though another worker still shows the warning as handled
    interval: 1m
    input_series:
      - series: clan_alert_info{instance="a",alert="e3",home="flat-3",room="kitchen",kind="novel_activity",severity="urgent",handled="no",summary="Worse."}
        values: 1x2
      - series: clan_alert_info{instance="b",alert="e3",home="flat-3",room="kitchen",kind="novel_activity",severity="warning",handled="yes",summary="Worse."}
        values: 1x2
    alert_rule_test:
      - alertname: ResidentAlert
        eval_time: 1m
        exp_alerts:
          - exp_labels: {alert: e3, home: flat-3, room: kitchen, kind: novel_activity, severity: urgent, audience: carers}
            exp_annotations: {summary: Worse., link: "/#/alert/e3"}

  - name: carers hear that the service is down only when its last worker is
    interval: 1m
    input_series:
      - {series: 'clan_up{instance="a",part="stream"}', values: 1 0x20}
      - {series: 'clan_up{instance="b",part="stream"}', values: 1x5 stale}
      - {series: 'up{job="clan",instance="b"}', values: 1x5 0x15}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="Watchdog"}', value: 1}
          - {labels: '{alertname="ClanPartFailing"}', value: 1}
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="Watchdog"}', value: 1}
          - {labels: '{alertname="ClanPartFailing"}', value: 1}
          - {labels: '{alertname="ClanWorkerDown"}', value: 1}
          - {labels: '{alertname="ClanDown"}', value: 1}

  - name: a healthy service raises only the watchdog
    interval: 1m
    input_series:
      - {series: 'clan_up{part="stream"}', values: 1x90}
      - {series: clan_care_up, values: 1x90}
      - {series: 'clan_care_omitted{what="homes"}', values: 9500x90}
      - {series: clan_homes, values: 10000x90}
      - {series: clan_events_total, values: 0+1000x90}
      - {series: 'clan_rejected_total{cause="late"}', values: 0+10x90}
      - {series: 'clan_lag_records{stage="shards"}', values: 5000x3 20x86}
      - {series: 'clan_model_info{instance="a",model="flats",version="1"}', values: 1x90}
      - {series: 'clan_model_info{instance="b",model="flats",version="1"}', values: 1x90}
      - {series: 'clan_http_seconds_bucket{route="/score",le="0.1"}', values: 0+100x90}
      - {series: 'clan_http_seconds_bucket{route="/score",le="+Inf"}', values: 0+100x90}
    promql_expr_test:
      - expr: count by (alertname) (max_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 90m
        exp_samples: [{labels: '{alertname="Watchdog"}', value: 1}]

  - name: each fault raises its alert once
    interval: 2m
    input_series:
      - {series: 'clan_up{part="stream"}', values: 1x750}
      - {series: clan_care_up, values: 0x750}
      - {series: 'clan_care_omitted{what="alerts"}', values: 3x750}
      - {series: clan_homes, values: 5x750}
      - {series: clan_events_total, values: 7x750}
      - {series: 'clan_rejected_total{cause="malformed"}', values: 0+10x750}
      - {series: 'clan_lag_records{instance="a",stage="shards"}', values: 600x750}
      - {series: 'clan_lag_records{instance="b",stage="shards"}', values: 600x750}
      - {series: 'clan_reloads_total{outcome="refused"}', values: 0x745 1x4}
      - {series: 'clan_model_info{instance="a",model="flats",version="1"}', values: 1x750}
      - {series: 'clan_model_info{instance="b",model="flats",version="2"}', values: 1x750}
      - {series: 'clan_threshold_ratio{quantile="0.5"}', values: 1.6x750}
      - {series: 'clan_http_seconds_bucket{route="/score",le="0.25"}', values: 0+90x750}
      - {series: 'clan_http_seconds_bucket{route="/score",le="1"}', values: 0+100x750}
      - {series: 'clan_http_seconds_bucket{route="/score",le="+Inf"}', values: 0+100x750}
      - {series: 'alertmanager_notifications_failed_total{integration="email"}', values: 0+1x750}
    promql_expr_test:
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="Watchdog"}', value: 1}
          - {labels: '{alertname="ClanAlertsUnreadable"}', value: 1}
          - {labels: '{alertname="ClanAlertsOmitted"}', value: 1}
          - {labels: '{alertname="ClanNoEvents"}', value: 1}
          - {labels: '{alertname="ClanLagging"}', value: 1}
          - {labels: '{alertname="ClanRejecting"}', value: 1}
          - {labels: '{alertname="ClanSlow"}', value: 1}
          - {labels: '{alertname="ClanBundleRefused"}', value: 1}
          - {labels: '{alertname="ClanVersionsDiffer"}', value: 1}
          - {labels: '{alertname="ClanDrift"}', value: 1}
          - {labels: '{alertname="NotificationsFailing"}', value: 1}
