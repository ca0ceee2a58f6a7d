# docker compose -f deploy/compose.yaml up --scale worker=4
# The four secrets have no defaults: see docs/deploying.md.
name: toolpool

x-toolpool: &toolpool
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  volumes: ["./toolpool.yaml:/home/toolpool/toolpool.yaml:ro"]

services:
  nats:
    image: nats:2.15-alpine
    restart: unless-stopped
    command: [-c, /etc/toolpool/server.conf, -sd, /data, -m, "8222"]
    environment:
      ORCHESTRATOR_PASSWORD: '"${ORCHESTRATOR_PASSWORD:?}"'
      WORKER_PASSWORD: '"${WORKER_PASSWORD:?}"'
    volumes: ["./nats:/etc/toolpool:ro", "nats:/data"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 2s
      retries: 30

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: [--save, "", --maxmemory, 256mb, --maxmemory-policy, volatile-lru, --requirepass, "${REDIS_PASSWORD:?}"]

  orchestrator:
    <<: *toolpool
    command: [orchestrator, serve, --listen, ":8080"]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      NATS_URL: nats://nats:4222
      NATS_USER: orchestrator
      NATS_PASSWORD: ${ORCHESTRATOR_PASSWORD:?}
      TOOLPOOL_TOKEN: ${TOOLPOOL_TOKEN:?}
      OPENAI_API_KEY:
      ANTHROPIC_API_KEY:
    depends_on:
      nats: {condition: service_healthy}
    stop_grace_period: 20s
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8080/readyz"]
      interval: 2s
      retries: 30

  worker:
    <<: *toolpool
    command: [toolworker, --listen, ":9090", --drain-timeout, 60s]
    environment:
      NATS_URL: nats://nats:4222
      NATS_USER: worker
      NATS_PASSWORD: ${WORKER_PASSWORD:?}
      NATS_INBOX_PREFIX: _WORKER
      REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis:6379
    depends_on:
      orchestrator: {condition: service_healthy} # it creates the pool, which a worker may not
      redis: {condition: service_started}
    stop_grace_period: 75s
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/readyz"]

volumes:
  nats:
