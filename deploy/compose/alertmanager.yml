route:
  receiver: postmaster
  group_by: [alertname, job]
receivers:
  # Add email_configs, webhook_configs or the like. Until then alerts show only on the web page.
  - name: postmaster
inhibit_rules:
  - source_matchers: [alertname="PhishdFalseAlarmsConfirmed"]
    target_matchers: [alertname="PhishdFalseAlarmsRising"]
    equal: [job]
