# WICKET_DOMAIN=relay.example.com docker compose --file packaging/compose.yaml up --detach
services:
  relay:
    build:
      context: ..
      dockerfile: packaging/Dockerfile
    command: ["--domain", "${WICKET_DOMAIN:?Set WICKET_DOMAIN to the name of this server}"]
    ports: ["443:7466"]
    volumes: ["data:/data"]
    read_only: true
    cap_drop: [ALL]
    restart: unless-stopped
    # A drain takes 20 s at most.
    stop_grace_period: 25s
    ulimits:
      nofile: 65536

volumes:
  data:
