# docker compose -f deploy/compose.yaml -f deploy/compose.encrypted.yaml up
# It encrypts the broker's files: see "Encryption at rest" in docs/brokers.md.
services:
  nats:
    command: [-c, /etc/toolpool/encrypted-server.conf, -sd, /data, -m, "8222"]
    environment:
      ENCRYPTION_KEY: '"${ENCRYPTION_KEY:?}"'
      PREVIOUS_ENCRYPTION_KEY: '"${PREVIOUS_ENCRYPTION_KEY:-}"'
