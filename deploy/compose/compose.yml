# phishd with Prometheus, Alertmanager and Grafana, for a mail server on the same host:
#
#     sudo install -d -o 999 -g 999 -m 711 /var/lib/phishd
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
      # A folder of the host, so that Dovecot reaches the feedback socket in it. One that Docker made
      # would belong to root.
      - type: bind
        source: /var/lib/phishd
        target: /var/lib/phishd
        bind: {create_host_path: false}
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
      # Without the alert rules: Prometheus has them.
      - ../grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - grafana:/var/lib/grafana

volumes:
  prometheus:
  alertmanager:
  grafana:
