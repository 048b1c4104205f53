# Opens Kafka to hubs on other machines: port 9094, TLS and a password. See docs/guides/deploy.md for the certificate.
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
