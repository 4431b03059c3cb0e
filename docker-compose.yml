# A team server. Put POSTGRES_PASSWORD, and any other setting of docs/deployment.md, in a file called .env.

x-ecgreview: &ecgreview
  build: .
  restart: unless-stopped
  env_file:
    - {path: .env, required: false}
  environment:
    DATABASE_URL: postgres://ecgreview:${POSTGRES_PASSWORD:?put a password of letters and digits in .env}@postgres/ecgreview
    REDIS_URL: redis://redis:6379/0
  volumes:
    - home:/data

services:
  web:
    <<: *ecgreview
    ports:
      - 127.0.0.1:8000:8000
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://localhost:8000/healthz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *ecgreview
    command: [ecgreview, worker]
    # Long enough for replies that are on their way to arrive and be stored.
    stop_grace_period: 200s
    depends_on:
      web: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ecgreview
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put a password of letters and digits in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, ecgreview]
      interval: 5s
      start_period: 30s

  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  home:
  postgres:
