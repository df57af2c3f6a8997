# A nightly sweep on one machine: Prefect on Postgres, a Ray head and workers, and the schedule.
# The three secrets have no defaults. docs/schedules.md shows how to make them.
name: relsmart

x-relsmart: &relsmart
  image: relsmart:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in infra/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      start_period: 1m

  prefect:
    <<: *relsmart
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: relsmart:${PREFECT_PASSWORD:?set it in infra/.env}
      PREFECT_SERVER_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD:?set it in infra/.env}@postgres/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/relsmart/ui
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:4200/api/health"]
      interval: 5s
      start_period: 2m

  ray-head:
    <<: *relsmart
    build: { context: .., dockerfile: infra/Dockerfile }
    command:
      [ray, start, --block, --head, --node-ip-address=ray-head, --port=6379, --num-cpus=0, --include-dashboard=false]
    environment: &ray-token
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}
    shm_size: 1gb
    healthcheck:
      test: [CMD, ray, health-check, "--address=ray-head:6379"]
      interval: 15s
      start_period: 1m

  ray-worker:
    <<: *relsmart
    command: [ray, start, --block, "--address=ray-head:6379", "--num-cpus=${WORKER_CPUS:-2}"]
    environment: *ray-token
    shm_size: 1gb
    deploy: { replicas: 2 }
    depends_on:
      ray-head: { condition: service_healthy }

  schedule:
    <<: *relsmart
    command:
      - relsmart
      - schedule
      - ${SPEC:-theorem-3.1}
      - --cron=${CRON:-0 2 * * *}
      - --timezone=${TIMEZONE:-UTC}
      - --budget=${BUDGET:-6h}
      - --out=/results/nightly
      - --address=ray-head:6379
    environment:
      <<: *ray-token
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: relsmart:${PREFECT_PASSWORD:?set it in infra/.env}
      XDG_STATE_HOME: /results/.state # so that a new container counts as the same machine
    shm_size: 1gb
    volumes: ["results:/results"]
    depends_on:
      prefect: { condition: service_healthy }
      ray-head: { condition: service_healthy }

volumes:
  postgres:
  results:
