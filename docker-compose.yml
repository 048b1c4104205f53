# The whole system on a simulated facility. Run deploy/make-secrets first; see docs/guides/deploy.md.
name: clan-demo

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-clan: &clan
  <<: *confined
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]

x-worker: &worker
  <<: *clan
  env_file: deploy/secrets/clan.env
  environment:
    CLAN_BUNDLES: /bundles/simulated-flats:/bundles/simulated-watch:/bundles/simulated-air-kit
    CLAN_KAFKA: kafka:19092
    CLAN_CONTACTS: /run/secrets/contacts.json
    # Docker restarts a container that exits, and never one that is only unhealthy.
    CLAN_EXIT_AFTER_STALL_S: 60
  secrets: [contacts.json]
  # All workers share the archive, and the bundles that they train.
  volumes: ["bundles:/bundles:ro", "state:/state"]
  networks:
    default: {aliases: [clan-workers]}
  stop_grace_period: 30s
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}
    demo-training: {condition: service_completed_successfully}

services:
  kafka:
    <<: *confined
    image: apache/kafka:4.0.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,QUORUM://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,QUORUM:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: QUORUM
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      # The service makes its topics, and one of them must be compacted.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 20s
      timeout: 15s
      start_period: 60s

  redis:
    <<: *confined
    image: redis:7.4-alpine
    user: redis
    command: [redis-server, /run/secrets/redis.conf, --dir, /data, --appendonly, "yes", --maxmemory-policy, noeviction]
    secrets: [redis.conf]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "REDISCLI_AUTH=$$(cut -d' ' -f2 /run/secrets/redis.conf) redis-cli ping | grep -q PONG"]
      interval: 5s

  clan:
    <<: *worker
    ports: ["127.0.0.1:8000:8000"]

  # More of the same with no port of their own: docker compose up --scale worker=2
  worker:
    <<: *worker
    scale: 0

  demo-training:
    <<: *clan
    command: [demo, --save, /bundles]
    volumes: ["bundles:/bundles"]
    network_mode: none
    restart: "no"
    healthcheck: {disable: true}

  demo-feed:
    <<: *clan
    command: [demo, --to, "kafka://kafka:19092", --speed, "300", --stay]
    healthcheck: {disable: true}
    depends_on:
      clan: {condition: service_healthy}
      prometheus: {condition: service_healthy}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    secrets: [prometheus.token]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  alertmanager:
    <<: *confined
    image: prom/alertmanager:v0.28.1
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    ports: ["127.0.0.1:9093:9093"]
    secrets: [smtp.password]
    volumes: ["./deploy/alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    healthcheck:
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:9093/-/ready"]
      interval: 10s

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/facility.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_SNAPSHOTS_EXTERNAL_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    secrets: [grafana.password]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -qO/dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s

secrets:
  contacts.json: {file: deploy/secrets/contacts.json}
  grafana.password: {file: deploy/secrets/grafana.password}
  prometheus.token: {file: deploy/secrets/prometheus.token}
  redis.conf: {file: deploy/secrets/redis.conf}
  smtp.password: {file: deploy/secrets/smtp.password}

volumes:
  alertmanager:
  bundles:
  grafana:
  kafka:
  prometheus:
  redis:
  state:
