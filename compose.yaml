# Postroom's cloud topology. Copy .env.example to .env first; docs/operations.md has the rest.
name: postroom

x-broker-settings: &broker-settings
  POSTROOM_BROKER_URL: redis://:${BROKER_PASSWORD:?set it in .env}@broker:6379/0

x-mail-settings: &mail-settings
  <<: *broker-settings
  POSTROOM_JOURNAL_URL: redis://:${JOURNAL_PASSWORD:?set it in .env}@journal:6379/0

x-database-settings: &database-settings
  POSTROOM_DATABASE_URL: ${POSTROOM_DATABASE_URL:-sqlite:////home/postroom/database/postroom.sqlite3}

x-sqlite: &sqlite ["sqlite:/home/postroom/database"]

x-graph-settings: &graph-settings
  POSTROOM_NEO4J_URL: bolt://neo4j:7687
  POSTROOM_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it in .env}

x-index-settings: &index-settings
  POSTROOM_QDRANT_URL: http://qdrant:6333
  POSTROOM_QDRANT_API_KEY: ${QDRANT_API_KEY:?set it in .env}
  # Where the image keeps the model, whatever .env says for the host.
  POSTROOM_CACHE_DIR: /home/postroom/cache

x-webhook-settings: &webhook-settings
  POSTROOM_WEBHOOK_ALLOW: ${POSTROOM_WEBHOOK_ALLOW:-}

x-check: &check
  interval: 15s
  timeout: 10s
  retries: 3
  start_period: 2m
  start_interval: 2s

# The image has no curl. This asks for a URL, past any proxy, and fails on an error status.
x-get: &get >-
  import sys, urllib.request as web;
  web.build_opener(web.ProxyHandler({})).open(sys.argv[1], timeout=8)

x-server: &server
  restart: unless-stopped
  # Time for a worker to finish its batches after SIGTERM, and for a store to close its files.
  stop_grace_period: 90s
  logging:
    driver: local

x-redis: &redis
  <<: *server
  image: redis:8.8.3
  healthcheck:
    <<: *check
    test: [CMD, redis-cli, -e, -u, "redis://127.0.0.1:6379", ping]

x-postroom: &postroom
  <<: *server
  build:
    context: .
    args:
      POSTROOM_EMBEDDING_MODEL: ${POSTROOM_EMBEDDING_MODEL:-}
      POSTROOM_EMBEDDING_PRECISION: ${POSTROOM_EMBEDDING_PRECISION:-}
      EMBEDDING_SERVER: ${POSTROOM_EMBEDDING_URL:+yes}
  # As process 1, Python would ignore a SIGTERM that comes while it still waits for the journal.
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - {path: .env, required: false}
  # Nothing waits for Neo4j or Qdrant: mail flows without them, and their workers report them as down.
  depends_on:
    journal: {condition: service_healthy}
    broker: {condition: service_healthy}

services:
  journal:
    <<: *redis
    command: >-
      redis-server --requirepass "${JOURNAL_PASSWORD:?set it in .env}" --save ""
      --appendonly yes --appendfsync always --no-appendfsync-on-rewrite no --aof-load-truncated no
      --maxmemory ${JOURNAL_MAXMEMORY:-2gb} --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${JOURNAL_PASSWORD:?set it in .env}
    volumes: ["journal:/data"]

  broker:
    <<: *redis
    command: redis-server --requirepass "${BROKER_PASSWORD:?set it in .env}" --save "" --appendonly no
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?set it in .env}

  # In place of SQLite, for producers on several hosts. .env.example has the lines that turn it on.
  database:
    <<: *server
    profiles: [postgresql]
    image: postgres:17.10
    environment:
      POSTGRES_USER: postroom
      # The image will not start without one.
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:-}
    volumes: ["postgresql:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, postroom]

  neo4j:
    <<: *server
    image: neo4j:5.26.30-community
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in .env}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-1g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-512m}
      NEO4J_dbms_usage__report_enabled: "false"
    volumes: ["neo4j:/data"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7687"]

  qdrant:
    <<: *server
    image: qdrant/qdrant:v1.19.2
    environment:
      QDRANT__SERVICE__API_KEY: ${QDRANT_API_KEY:?set it in .env}
      QDRANT__TELEMETRY_DISABLED: "true"
    # Qdrant keeps every segment's files open, and Docker's own limit can be as low as 1,024.
    ulimits:
      nofile: {soft: 65536, hard: 65536}
    volumes: ["qdrant:/qdrant/storage"]
    healthcheck:
      <<: *check
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/6333"]

  producer:
    <<: *postroom
    command: postroom serve
    environment:
      <<: [*mail-settings, *database-settings, *graph-settings, *webhook-settings]
      POSTROOM_OPERATOR_TOKEN: ${OPERATOR_TOKEN:?set it in .env}
      POSTROOM_SUPERVISOR: compose
      POSTROOM_HOST: 0.0.0.0
      POSTROOM_PORT: 8700
      POSTROOM_FLOWER_URL: http://127.0.0.1:${FLOWER_PORT:-5555}
      # For `docker compose exec producer postroom ...`.
      POSTROOM_URL: http://127.0.0.1:8700
    ports: ["${API_ADDRESS:-127.0.0.1}:${API_PORTS:-8700}:8700"]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *get, "http://127.0.0.1:8700/readyz"]

  relay:
    <<: *postroom
    command: postroom relay
    environment: *mail-settings
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, relay]

  worker-graph:
    <<: *postroom
    command: postroom worker graph
    environment:
      <<: [*mail-settings, *database-settings, *graph-settings]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, graph]

  worker-index:
    <<: *postroom
    command: postroom worker index
    environment:
      <<: [*mail-settings, *database-settings, *index-settings]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, index]

  worker-search:
    <<: *postroom
    command: postroom worker search
    environment:
      <<: [*mail-settings, *index-settings]
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, search]

  worker-concepts:
    <<: *postroom
    command: postroom worker concepts
    environment:
      <<: [*mail-settings, *database-settings, *graph-settings]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, concepts]

  worker-wake:
    <<: *postroom
    command: postroom worker wake
    environment:
      <<: [*mail-settings, *database-settings, *webhook-settings]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, wake]

  worker-upkeep:
    <<: *postroom
    command: postroom worker upkeep
    environment:
      <<: [*mail-settings, *database-settings, *graph-settings]
    volumes: *sqlite
    healthcheck:
      <<: *check
      test: [CMD, python, -Pm, workers.probe, upkeep]

  flower:
    <<: *postroom
    command: postroom flower
    # Flower gets no password but the broker's and its own.
    env_file: []
    environment:
      <<: *broker-settings
      POSTROOM_KEY_PREFIX: ${POSTROOM_KEY_PREFIX:-}
      POSTROOM_FLOWER_PASSWORD: ${FLOWER_PASSWORD:?set it in .env}
      POSTROOM_HOST: 0.0.0.0
      POSTROOM_FLOWER_PORT: 5555
    depends_on:
      broker: {condition: service_healthy}
    ports: ["${FLOWER_ADDRESS:-127.0.0.1}:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, *get, "http://127.0.0.1:5555/healthcheck"]

volumes:
  journal:
  sqlite:
  postgresql:
  neo4j:
  qdrant:
