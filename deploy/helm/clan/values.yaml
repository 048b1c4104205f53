# Required: an image built from the project's Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# No more than CLAN_PARTITIONS of them share the stream.
replicas: 2

# Required: HOST:PORT.
kafka: ""

# Required: a Secret with CLAN_TOKENS and CLAN_REDIS, and any other secret CLAN_* variables.
existingSecret: ""

bundles:
  # Required: a claim that every node can read, and the bundles' folders in it.
  existingClaim: ""
  names: []

# More settings, such as {CLAN_KAFKA_PROTOCOL: SSL, CLAN_KAFKA_CA: /certificates/ca.crt}.
env: {}

# A Secret to mount at /certificates. With CLAN_TLS_CERT in `env`, the probes use HTTPS.
certificatesSecret: ""

# For a GPU, use the CUDA image and add nvidia.com/gpu: 1 to the limits.
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 4Gi}
nodeSelector: {}
tolerations: []
