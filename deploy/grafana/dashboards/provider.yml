apiVersion: 1
providers:
  - name: phishd
    folder: phishd
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
