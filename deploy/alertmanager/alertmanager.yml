# Names under .invalid never resolve, so nothing is delivered until you set this up:
#
# 1. Replace each .invalid address, and copy the routes of the ward East for each of yours.
# 2. Put the mail password in deploy/secrets/smtp.password.
# 3. Set `console` in deploy/prometheus/prometheus.yml to the address that carers open.
# 4. See who would be told of an urgent alert:
#      amtool config routes test --config.file deploy/alertmanager/alertmanager.yml audience=carers severity=urgent ward=East
#
# Carers hear up to 20 seconds later this way than by the service's own notifications.
global:
  smtp_smarthost: smtp.invalid:587
  smtp_from: clan@facility.invalid
  smtp_auth_username: clan
  smtp_auth_password_file: /run/secrets/smtp.password
  smtp_require_tls: true

templates: [clan.tmpl]

route:
  receiver: operators
  group_by: [alertname]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h
  routes:
    - matchers: [audience="watchdog"]
      receiver: watchdog
      group_wait: 0s
      repeat_interval: 50s

    # When the service is down, every nurses' station and the manager must know, as well as the operators.
    - {matchers: [audience="everyone"], receiver: operators, repeat_interval: 30m, continue: true}
    - {matchers: [audience="everyone"], receiver: east-call, repeat_interval: 30m, continue: true}
    - {matchers: [audience="everyone"], receiver: duty-call, repeat_interval: 30m, continue: true}

    - matchers: ['audience=~"manager|everyone"']
      receiver: manager
      group_by: [alertname, alert]
      group_wait: 0s
      repeat_interval: 15m

    # Copy a ward's route for each of your wards. Homes in any other ward go to the duty nurse.
    - matchers: [audience="carers", severity="urgent"]
      receiver: duty-call
      group_by: [alert]
      group_wait: 0s
      group_interval: 10s
      repeat_interval: 5m
      routes:
        - {matchers: [ward="East"], receiver: east-call}

    - matchers: [audience="carers"]
      receiver: duty-email
      group_by: [ward]
      repeat_interval: 12h
      routes:
        - {matchers: [ward="East"], receiver: east-email}

inhibit_rules:
  - source_matchers: [alertname="ClanDown"]
    target_matchers: ['alertname=~"ClanAlertsUnreadable|ClanNoEvents|ClanLagging"']

# Carers are sent no "resolved": an alert also stops firing when the service does.
receivers:
  - name: east-call
    webhook_configs: [{url: "https://hooks.invalid/east", send_resolved: false}]
  - name: duty-call
    webhook_configs: [{url: "https://hooks.invalid/duty", send_resolved: false}]
  - name: east-email
    email_configs:
      - &email
        to: east@facility.invalid
        headers: {Subject: '{{ template "clan.subject" . }}'}
        html: '{{ template "clan.html" . }}'
        text: '{{ template "clan.text" . }}'
  - name: duty-email
    email_configs: [{<<: *email, to: duty@facility.invalid}]
  - name: manager
    webhook_configs: [{url: "https://hooks.invalid/manager", send_resolved: false}]
    email_configs: [{<<: *email, to: manager@facility.invalid}]
  - name: operators
    email_configs: [{<<: *email, to: operators@facility.invalid, send_resolved: true}]
  - name: watchdog
    webhook_configs: [{url: "https://hooks.invalid/watchdog", send_resolved: false}]
