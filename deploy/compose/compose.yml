# phishd with Prometheus, Alertmanager and Grafana, for a mail server on the same host:
#
#     GRAFANA_PASSWORD=... docker compose -f deploy/compose/compose.yml up --build -d
#
# Every port is published on loopback only.
name: phishd

services:
  phishd:
    build: ../..
    restart: unless-stopped
    ports: ["127.0.0.1:8897:8897", "127.0.0.1:9897:9897"]
    volumes:
      # The folder and not the file, so that the daemon sees an editor replace it.
      - ../../conf:/etc/phishd:ro
      - state:/var/lib/phishd
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  prometheus:
    image: prom/prometheus:v2.53.5
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/phishd.rules.yml:/etc/prometheus/phishd.rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for the Grafana user admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ../grafana:/etc/grafana/provisioning:ro
      - grafana:/var/lib/grafana

volumes:
  state:
  prometheus:
  alertmanager:
  grafana:
