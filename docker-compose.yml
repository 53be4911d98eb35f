# Two nodes behind Caddy, on PostgreSQL and SeaweedFS. docs/reference/deployment.md says what goes in .env.
name: shipdiff

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: shipdiff
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?write .env as the README shows}

x-node: &node
  build: .
  restart: unless-stopped
  # Any other SHIPDIFF_* setting goes there too.
  env_file: .env
  environment:
    <<: *s3-keys
    AWS_ENDPOINT_URL: http://seaweedfs:8333
    SHIPDIFF_BLOB_URL: s3://shipdiff
    SHIPDIFF_DATABASE_URL: postgres://shipdiff:${POSTGRES_PASSWORD:?write .env as the README shows}@postgres/shipdiff
    SHIPDIFF_PUBLIC_URL: ${SHIPDIFF_PUBLIC_URL:-http://localhost:8080}
    # The nodes publish no port, so only Caddy reaches them, and it replaces whatever X-Forwarded-For a client sends.
    SHIPDIFF_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16
  depends_on:
    postgres: { condition: service_healthy }
    bucket: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, shipdiff, ready]
    interval: 10s
    timeout: 10s
    start_period: 30s
  stop_grace_period: 30s
  # A quarter above the memory budget.
  mem_limit: 2560m
  read_only: true
  tmpfs: /tmp
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  node1: *node
  node2: *node

  proxy:
    image: caddy:2.10
    restart: unless-stopped
    environment:
      SITE: ${SITE:-:8080}
      NODES: node1:8080 node2:8080
    ports:
      - ${HTTP_PORTS:-127.0.0.1:8080:8080}
      - ${HTTPS_PORTS:-127.0.0.1:8443:443}
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - caddy:/data
    depends_on:
      node1: { condition: service_healthy }
      node2: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:2019/config/]
      interval: 10s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: shipdiff
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?write .env as the README shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume answers on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shipdiff]
      interval: 5s
      start_period: 60s

  seaweedfs:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: server -dir=/data -ip=seaweedfs -ip.bind=0.0.0.0 -s3 -volume.max=0 -master.volumeSizeLimitMB=1024
    environment: *s3-keys
    volumes:
      - seaweedfs:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, http://127.0.0.1:8333/healthz]
      interval: 5s
      start_period: 60s

  bucket:
    image: *seaweedfs
    entrypoint: [sh, -c, echo s3.bucket.create -name shipdiff | weed shell -master seaweedfs:9333]
    depends_on:
      seaweedfs: { condition: service_healthy }

volumes:
  caddy:
  postgres:
  seaweedfs:
