# Casekin on PostgreSQL and S3. It needs three secrets in .env: see docs/deployment.md.
name: casekin

x-casekin: &casekin
  build: .
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s
  volumes: ["data:/data"]
  environment:
    CASEKIN_ADMIN_KEY: ${CASEKIN_ADMIN_KEY:?Set it in .env}
    CASEKIN_DATABASE_URL: postgresql://casekin@postgres:5432/casekin
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    CASEKIN_STORE_URL: s3://casekin
    AWS_ENDPOINT_URL: http://store:8333
    AWS_ALLOW_HTTP: "true"
    AWS_ACCESS_KEY_ID: casekin
    AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?Set it in .env}

services:
  postgres:
    image: postgres:15
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    shm_size: 256m
    volumes: ["database:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: casekin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432]
      interval: 5s
      start_period: 60s

  store:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1 # Its inner parts ask for no password, so only S3 can be reached.
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
      - -volume.max=0
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -master.garbageThreshold=0.000001 # Compact away whatever has been deleted.
    restart: unless-stopped
    stop_grace_period: 40s
    volumes: ["store:/data"]
    environment:
      AWS_ACCESS_KEY_ID: casekin
      AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?Set it in .env}
      WEED_MASTER_VOLUME_GROWTH_COPY_1: "1"
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s

  migrate:
    <<: *casekin
    command: [casekin, migrate]
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }
      store: { condition: service_healthy }

  api:
    <<: *casekin
    command: [casekin, serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      migrate: { condition: service_completed_successfully }

  worker:
    <<: *casekin
    command: [casekin, worker]
    restart: unless-stopped
    deploy: { replicas: 2 }
    healthcheck: { disable: true }
    depends_on:
      migrate: { condition: service_completed_successfully }

volumes:
  data:
  database:
  store:
