# A cluster on one Docker host. DATA is the folder of tables, which containers see as /data.
# docs/kubernetes.md has the commands.
name: cofactor

x-cofactor: &cofactor
  image: cofactor:dev
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-data: &data
  type: bind
  source: ${DATA:-../examples/shop}
  target: /data
  read_only: true

services:
  coordinator:
    <<: *cofactor
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [coordinator, "--listen=:7070", "--gossip=:7946", "--http=:8080", --secret=/etc/cofactor/secret, --state=/var/lib/cofactor]
    volumes: ["secret:/etc/cofactor/secret:ro", "state:/var/lib/cofactor", /tmp]
    restart: unless-stopped
    healthcheck:
      test: [CMD, /usr/bin/cofactor, workers, --secret=/etc/cofactor/secret]
      interval: 5s

  worker:
    <<: *cofactor
    pull_policy: never
    command: [worker, "--listen=:7071", "--gossip=:7946", "--http=:8080", --secret=/etc/cofactor/secret, "--join=coordinator:7946", --root=/data]
    volumes: ["secret:/etc/cofactor/secret:ro", *data, /tmp]
    restart: unless-stopped
    stop_grace_period: 30s # A worker drains for up to 20 s.
    deploy:
      replicas: 2
      resources:
        limits: {cpus: "${WORKER_CPUS:-2}", memory: "${WORKER_MEMORY:-2G}"}

  # Runs any command: docker compose run --rm client fit ...
  client:
    <<: *cofactor
    pull_policy: never
    profiles: [client]
    volumes: ["secret:/etc/cofactor/secret", *data, /tmp]

volumes:
  secret:
  state:
