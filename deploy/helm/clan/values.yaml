# Required: an image built from the project's Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# No more than CLAN_PARTITIONS of them share the stream.
replicas: 2

# Required: HOST:PORT.
kafka: ""

# Required: a Secret with CLAN_TOKENS and CLAN_REDIS, and any other secret variables, such as CLAN_NOTIFY and CLAN_MQTT.
existingSecret: ""

state:
  # A ReadWriteMany claim with file locks, for the archive and the bundles that the service trains.
  # Without it there is neither, and you must give bundles.
  existingClaim: ""

# The homes' zone, such as Europe/London. Required unless you give bundles.
timezone: ""

bundles:
  # Your own: a claim that every node can read, and the bundles' folders in it.
  existingClaim: ""
  names: []

# More settings, such as {CLAN_KAFKA_PROTOCOL: SSL, CLAN_KAFKA_CA: /certificates/ca.crt}.
env: {}

# A Secret to mount at /certificates, which may hold the file for CLAN_CONTACTS too.
# With CLAN_TLS_CERT in `env`, the probes use HTTPS.
certificatesSecret: ""

# For a GPU, use the CUDA image and add nvidia.com/gpu: 1 to the limits. The worker that leads also trains.
resources:
  requests: {cpu: "1", memory: 1Gi}
  limits: {memory: 4Gi}
nodeSelector: {}
tolerations: []
