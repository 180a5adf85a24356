# The team server. docs/deploy.md says how to run it.
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
ARG EXTRAS=team
RUN python -m venv /opt/quorum \
    && /opt/quorum/bin/pip install --no-cache-dir --constraint constraints.txt ".[${EXTRAS}]"

FROM python:3.13-slim
RUN useradd --uid 10001 --home-dir /data --create-home quorum
COPY --from=build /opt/quorum /opt/quorum
ENV PATH=/opt/quorum/bin:$PATH \
    CODE_QUORUM_TEAM_DATA_FOLDER=/data \
    PORT=8000 \
    WEB_CONCURRENCY=1
USER 10001
WORKDIR /data
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD ["python", "-c", "import http.client, os; \
c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT']), timeout=10); \
c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
# Hosts choose the port through PORT. With `exec`, the server gets SIGTERM and ends its waits.
CMD ["sh", "-c", "exec quorum team serve --host 0.0.0.0 --port \"$PORT\" --workers \"$WEB_CONCURRENCY\""]
