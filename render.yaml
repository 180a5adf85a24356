# A Render blueprint for the team server. See docs/deploy.md.
services:
  - type: web
    name: code-quorum
    runtime: docker
    # A free service sleeps, and would then neither poll nor send.
    plan: starter
    healthCheckPath: /health
    autoDeployTrigger: "off"
    envVars:
      - key: CODE_QUORUM_TEAM_PUBLIC_URL
        fromService:
          type: web
          name: code-quorum
          envVarKey: RENDER_EXTERNAL_URL
      - key: CODE_QUORUM_TEAM_DATABASE_URL
        fromDatabase:
          name: code-quorum-database
          property: connectionString
      - key: CODE_QUORUM_TEAM_SECRET_KEY
        generateValue: true
      - key: CODE_QUORUM_TEAM_METRICS_TOKEN
        generateValue: true
      - key: FORWARDED_ALLOW_IPS
        value: 10.0.0.0/8

databases:
  - name: code-quorum-database
    plan: basic-256mb
    postgresMajorVersion: "18"
    # With no address listed, only Render's private network reaches it.
    ipAllowList: []
