# Opens Kafka to hubs on other machines. It needs a certificate that they trust, for the name by which they reach this one:
#
#   deploy/make-secrets
#   openssl pkcs12 -export -in fullchain.pem -inkey privkey.pem \
#     -out deploy/secrets/kafka.p12 -passout file:deploy/secrets/kafka.p12.password
#   chmod 644 deploy/secrets/kafka.p12
#   export KAFKA_HOST=clan.example.org
#   docker compose -f docker-compose.yml -f deploy/compose.facility.yml -f deploy/compose.hubs.yml up --build -d
#
# A hub connects to port 9094 with SASL_SSL and PLAIN, as `hub`, with the password in deploy/secrets/kafka-hub.password.
# Home Assistant takes these as `security_protocol`, `username` and `password`. A hub may write to `clan.events` and to
# topics that start with `ha.`. All hubs share that account, so each can write any home's events.
services:
  kafka:
    env_file: deploy/secrets/kafka-hubs.env
    environment:
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,QUORUM://localhost:19093,HUBS://:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092,HUBS://${KAFKA_HOST:?name this machine as hubs reach it}:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,QUORUM:PLAINTEXT,HUBS:SASL_SSL
      KAFKA_LISTENER_NAME_HUBS_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_LISTENER_NAME_HUBS_SSL_KEYSTORE_TYPE: PKCS12
      KAFKA_LISTENER_NAME_HUBS_SSL_KEYSTORE_LOCATION: /run/secrets/kafka.p12
      KAFKA_AUTHORIZER_CLASS_NAME: org.apache.kafka.metadata.authorizer.StandardAuthorizer
      # Whoever comes by the other listeners, which are not published beyond this machine.
      KAFKA_SUPER_USERS: User:ANONYMOUS
    ports: ["9094:9094"]
    secrets: [kafka.p12]

  # A hub may write events, and can read nothing.
  hub-rights:
    image: apache/kafka:4.0.0
    entrypoint: [/opt/kafka/bin/kafka-acls.sh, --bootstrap-server, "kafka:19092"]
    command: [--add, --allow-principal, "User:hub", --operation, Write, --resource-pattern-type, prefixed,
              --topic, clan.events, --topic, ha.]
    restart: on-failure
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      kafka: {condition: service_healthy}

secrets:
  kafka.p12: {file: deploy/secrets/kafka.p12}
