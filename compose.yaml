# The team server on PostgreSQL. docs/deploy.md says what to put in .env.
name: code-quorum

services:
  server:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 20s
    # Other machines come through a proxy that speaks HTTPS.
    ports: ["127.0.0.1:8000:8000"]
    env_file: .env
    environment:
      CODE_QUORUM_TEAM_DATABASE_URL: postgresql://quorum@database/quorum
      # Apart from the URL, the password may hold any character.
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
      CODE_QUORUM_TEAM_SECRET_KEY: ${CODE_QUORUM_TEAM_SECRET_KEY:?Set it in .env}
      # The proxy's requests arrive from the gateway of Docker's network.
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
      WEB_CONCURRENCY: ${WEB_CONCURRENCY:-2}
    volumes: ["data:/data"]
    depends_on:
      database:
        condition: service_healthy

  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: quorum
      POSTGRES_DB: quorum
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    # From version 18 on, the image keeps its data here, and not in `data` below it.
    volumes: ["database:/var/lib/postgresql"]
    healthcheck:
      # While it creates the database, the image listens on its socket alone.
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=quorum"]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
