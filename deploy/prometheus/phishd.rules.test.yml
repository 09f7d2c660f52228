# Run with: promtool test rules phishd.rules.test.yml
rule_files: [phishd.rules.yml]
tests:
  - name: two hosts with one alarm alert once, and the alert resolves
    interval: 1m
    input_series:
      - series: 'phishd_drift_state{job="phishd",instance="a",state="alarm"}'
        values: 0x4 1x9 0x5
      - series: 'phishd_drift_state{job="phishd",instance="b",state="alarm"}'
        values: 0x4 1x9 0x5
      - series: 'phishd_drift_alarm{job="phishd",instance="a",evidence="reply"}'
        values: 0x4 1x9 0x5
      - series: 'phishd_drift_alarm{job="phishd",instance="a",evidence="audit"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 5m, alertname: PhishdFalseAlarmsRising}
      - eval_time: 7m
        alertname: PhishdFalseAlarmsRising
        exp_alerts:
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations: &PhishdFalseAlarmsRising
              summary: phishd flags legitimate mail at over twice its target rate.
              runbook: docs/runbook.md#false-alarms-rising
      - {eval_time: 7m, alertname: PhishdFalseAlarmsConfirmed}
      - {eval_time: 16m, alertname: PhishdFalseAlarmsRising}

  - name: the audit confirms an alarm
    interval: 1m
    input_series:
      - series: 'phishd_drift_alarm{job="phishd",instance="a",evidence="audit"}'
        values: 0x4 1x9
      - series: 'phishd_drift_alarm{job="phishd",instance="b",evidence="audit"}'
        values: 0x4 1x9
    alert_rule_test:
      - {eval_time: 4m, alertname: PhishdFalseAlarmsConfirmed}
      - eval_time: 7m
        alertname: PhishdFalseAlarmsConfirmed
        exp_alerts:
          - exp_labels: {job: phishd, severity: critical}
            exp_annotations: &PhishdFalseAlarmsConfirmed
              summary: Your own audit labels confirm that phishd flags too much legitimate mail.
              runbook: docs/runbook.md#false-alarms-confirmed

  - name: protection alerts for as long as it lasts
    interval: 1m
    input_series:
      - series: 'phishd_protection_active{job="phishd",instance="a"}'
        values: 1x9 0x5
    alert_rule_test:
      - eval_time: 5m
        alertname: PhishdProtectionActive
        exp_alerts:
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations:
              summary: phishd delivers phishing with a header, in place of rejecting or holding it.
              runbook: docs/runbook.md#protection-active
      - {eval_time: 12m, alertname: PhishdProtectionActive}

  - name: a proven rate alerts until the alarm takes over, and reports prove nothing
    interval: 1m
    input_series:
      - series: 'phishd_fpr_target{job="phishd",instance="a"}'
        values: 0.005x240
      - series: 'phishd_fpr_lower_bound{job="phishd",instance="a",evidence="report"}'
        values: 0.5x240
      - series: 'phishd_fpr_lower_bound{job="phishd",instance="a",evidence="reply"}'
        values: 0.009x89 0.2x150
      - series: 'phishd_drift_state{job="phishd",instance="a",state="alarm"}'
        values: 0x199 1x40
    alert_rule_test:
      - {eval_time: 80m, alertname: PhishdFewSendersFlagged}
      - eval_time: 160m
        alertname: PhishdFewSendersFlagged
        exp_alerts:
          - exp_labels: {job: phishd, severity: info}
            exp_annotations:
              summary: phishd flags too much legitimate mail, from too few domains for an alarm.
              runbook: docs/runbook.md#few-senders-flagged
      - {eval_time: 210m, alertname: PhishdFewSendersFlagged}

  - name: a phishing wave asks for an audit and raises no alarm
    interval: 1m
    input_series:
      - series: 'phishd_drift_state{job="phishd",instance="a",state="warning"}'
        values: 1x90
      - series: 'phishd_drift_state{job="phishd",instance="a",state="alarm"}'
        values: 0x90
    alert_rule_test:
      - {eval_time: 59m, alertname: PhishdAuditNeeded}
      - eval_time: 61m
        alertname: PhishdAuditNeeded
        exp_alerts:
          - exp_labels: {job: phishd, severity: info}
            exp_annotations: &PhishdAuditNeeded
              summary: The mail has changed, and only an audit can tell phishing from false alarms.
              runbook: docs/runbook.md#audit-needed
      - {eval_time: 61m, alertname: PhishdFalseAlarmsRising}

  - name: a model that flags nothing alerts with no labels, and a wide interval alone does not
    interval: 1m
    input_series:
      - series: 'phishd_miss_rate_limit{job="phishd",instance="a"}'
        values: 0.5x60
      - series: 'phishd_miss_rate_expected{job="phishd",instance="a"}'
        values: 0.1x19 1x19 0.1x20
      - series: 'phishd_miss_rate_lower_bound{job="phishd",instance="a"}'
        values: 0x44 0.6x15
      - series: 'phishd_miss_rate_upper_bound{job="phishd",instance="a"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 19m, alertname: PhishdPhishingMissed}
      - eval_time: 35m
        alertname: PhishdPhishingMissed
        exp_alerts: &PhishdPhishingMissed
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations:
              summary: phishd catches less of the phishing than min_catch_rate.
              runbook: docs/runbook.md#phishing-missed
      - {eval_time: 43m, alertname: PhishdPhishingMissed}
      - {eval_time: 58m, alertname: PhishdPhishingMissed, exp_alerts: *PhishdPhishingMissed}

  - name: reports are no evidence, and a reply at any host is
    interval: 1h
    input_series:
      - series: 'phishd_messages_total{job="phishd",instance="a",verdict="clean"}'
        values: 0+50x40
      - series: 'phishd_known_good_total{job="phishd",instance="a",evidence="report",verdict="phish"}'
        values: 0+1x40
      - series: 'phishd_known_good_total{job="phishd",instance="a",evidence="reply",verdict="clean"}'
        values: 0x40
      - series: 'phishd_known_good_total{job="phishd",instance="b",evidence="reply",verdict="clean"}'
        values: 0x30 1x9
    alert_rule_test:
      - {eval_time: 20h, alertname: PhishdNoEvidence}
      - eval_time: 30h
        alertname: PhishdNoEvidence
        exp_alerts:
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations: &PhishdNoEvidence
              summary: phishd sees no known-good mail, so it cannot notice false alarms.
              runbook: docs/runbook.md#no-evidence
      - {eval_time: 32h, alertname: PhishdNoEvidence}

  - name: one host goes down
    interval: 1m
    input_series:
      - series: 'up{job="phishd",instance="a"}'
        values: 1x4 0x9
      - series: 'up{job="phishd",instance="b"}'
        values: 1x14
      - series: 'up{job="node",instance="a"}'
        values: 0x14
    alert_rule_test:
      - {eval_time: 6m, alertname: PhishdDown}
      - eval_time: 8m
        alertname: PhishdDown
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: critical}
            exp_annotations: &PhishdDown
              summary: phishd does not answer, so mail passes unscored.
              runbook: docs/runbook.md#daemon-down

  - name: nothing scrapes phishd
    interval: 1m
    input_series:
      - series: 'up{job="node",instance="a"}'
        values: 1x5
    alert_rule_test:
      - eval_time: 3m
        alertname: PhishdDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: *PhishdDown

  - name: mail passes unscored, then connections are refused; a restart is neither
    interval: 1m
    input_series:
      - series: 'phishd_messages_total{job="phishd",instance="a",verdict="unscored"}'
        values: 0x9 3x29 0x40
      - series: 'phishd_connections_refused_total{job="phishd",instance="a"}'
        values: 0x59 2x20
    alert_rule_test:
      - {eval_time: 9m, alertname: PhishdMailUnscored}
      - eval_time: 16m
        alertname: PhishdMailUnscored
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations: &PhishdMailUnscored
              summary: phishd let mail through without a score.
              runbook: docs/runbook.md#mail-unscored
      - {eval_time: 47m, alertname: PhishdMailUnscored}
      - eval_time: 66m
        alertname: PhishdMailUnscored
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations: *PhishdMailUnscored

  - name: one failure of the helper is no alert, and a run of them is
    interval: 1m
    input_series:
      - series: 'phishd_helper_failures_total{job="phishd",instance="a"}'
        values: 0 1x29 2+1x20
      - series: 'phishd_busy_total{job="phishd",instance="a"}'
        values: 0x51
    alert_rule_test:
      - {eval_time: 12m, alertname: PhishdDocumentsUnread}
      - eval_time: 45m
        alertname: PhishdDocumentsUnread
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations:
              summary: phishd scored mail without opening its documents.
              runbook: docs/runbook.md#documents-unread

  - name: mail stops reaching one host
    interval: 1h
    input_series:
      - series: 'phishd_messages_total{job="phishd",instance="a",verdict="clean"}'
        values: 0 5x20
      - series: 'phishd_messages_total{job="phishd",instance="b",verdict="clean"}'
        values: 0+5x21
    alert_rule_test:
      - {eval_time: 11h, alertname: PhishdNoMail}
      - eval_time: 14h
        alertname: PhishdNoMail
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations: &PhishdNoMail
              summary: phishd runs, but no mail reaches it.
              runbook: docs/runbook.md#no-mail

  - name: a failed reload alerts until a good one
    interval: 1m
    input_series:
      - series: 'phishd_last_reload_successful{job="phishd",instance="a"}'
        values: 1 0x9 1x5
    alert_rule_test:
      - {eval_time: 5m, alertname: PhishdReloadFailed}
      - eval_time: 7m
        alertname: PhishdReloadFailed
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations: &PhishdReloadFailed
              summary: phishd refused new settings or a new model, and runs on the old ones.
              runbook: docs/runbook.md#reload-failed
      - {eval_time: 12m, alertname: PhishdReloadFailed}

  - name: a store that is down and drops evidence alerts once
    interval: 1m
    input_series:
      - series: 'phishd_store_up{job="phishd",instance="a"}'
        values: 1 0x9 1x25
      - series: 'phishd_monitor_dropped_total{job="phishd",instance="a"}'
        values: 0+1x10 10x25
    alert_rule_test:
      - eval_time: 7m
        alertname: PhishdStoreFailing
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations: &PhishdStoreFailing
              summary: phishd cannot store evidence. Mail still flows.
              runbook: docs/runbook.md#store-failing
      - {eval_time: 30m, alertname: PhishdStoreFailing}

  - name: a new model reaches one host only
    interval: 1m
    input_series:
      - series: 'phishd_model_info{job="phishd",instance="a",model="old"}'
        values: 1x80
      - series: 'phishd_model_info{job="phishd",instance="b",model="old"}'
        values: 1x39 stale
      - series: 'phishd_model_info{job="phishd",instance="b",model="new"}'
        values: _x40 1x40
    alert_rule_test:
      - {eval_time: 60m, alertname: PhishdModelsDiffer}
      - eval_time: 72m
        alertname: PhishdModelsDiffer
        exp_alerts:
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations: &PhishdModelsDiffer
              summary: Hosts that share a store run different models.
              runbook: docs/runbook.md#models-differ

  - name: a host's resolver alerts while it is down, and not for a restart
    interval: 1m
    input_series:
      - series: 'phishd_resolver_up{job="phishd",instance="a"}'
        values: 1x4 0x4 1x4
      - series: 'phishd_resolver_up{job="phishd",instance="b"}'
        values: 1x6 0 1x6
    alert_rule_test:
      - eval_time: 7m
        alertname: PhishdResolverDown
        exp_alerts:
          - exp_labels: {job: phishd, instance: a, severity: warning}
            exp_annotations:
              summary: phishd has no name server, so it verifies no sender and phishing gets headers only.
              runbook: docs/runbook.md#resolver-down
      - {eval_time: 11m, alertname: PhishdResolverDown}

  - name: failed look-ups alert when they are most, many, and not explained by a dead resolver
    interval: 1m
    input_series:
      - {series: 'phishd_dmarc_total{job="phishd",instance="most",result="unknown"}', values: 0+3x90}
      - {series: 'phishd_dmarc_total{job="phishd",instance="most",result="pass"}', values: 0+1x90}
      - {series: 'phishd_resolver_up{job="phishd",instance="most"}', values: 1x90}
      - {series: 'phishd_dmarc_total{job="phishd",instance="some",result="unknown"}', values: 0+1x90}
      - {series: 'phishd_dmarc_total{job="phishd",instance="some",result="pass"}', values: 0+3x90}
      - {series: 'phishd_dmarc_total{job="phishd",instance="few",result="unknown"}', values: 0+0.1x90}
      - {series: 'phishd_dmarc_total{job="phishd",instance="dead",result="unknown"}', values: 0+3x90}
      - {series: 'phishd_resolver_up{job="phishd",instance="dead"}', values: 0x60 1x29}
    alert_rule_test:
      - eval_time: 90m
        alertname: PhishdLookupsFailing
        exp_alerts:
          - exp_labels: {job: phishd, instance: most, severity: warning}
            exp_annotations:
              summary: phishd's name server answers, but most senders cannot be verified.
              runbook: docs/runbook.md#resolver-down

  - name: traffic is summed over hosts, and the shared estimate is not
    interval: 1m
    input_series:
      - series: 'phishd_messages_total{job="phishd",instance="a",verdict="phish"}'
        values: 0+60x60
      - series: 'phishd_messages_total{job="phishd",instance="a",verdict="clean"}'
        values: 0+60x60
      - series: 'phishd_messages_total{job="phishd",instance="b",verdict="clean"}'
        values: 0+120x60
      - series: 'phishd_fpr_estimate{job="phishd",instance="a",evidence="reply"}'
        values: 0.02x60
      - series: 'phishd_fpr_estimate{job="phishd",instance="b",evidence="reply"}'
        values: 0.02x60
    promql_expr_test:
      - expr: job:phishd_flagged:ratio_rate1h
        eval_time: 1h
        exp_samples: [{labels: 'job:phishd_flagged:ratio_rate1h{job="phishd"}', value: 0.25}]
      - expr: sum(job_verdict:phishd_messages:rate5m)
        eval_time: 1h
        exp_samples: [{value: 4}]
      - expr: sum(job_evidence:phishd_fpr_estimate:max)
        eval_time: 1h
        exp_samples: [{value: 0.02}]

  - name: a reported wave and a stolen account alert at once, and once for all hosts
    interval: 1m
    input_series:
      - {series: 'phishd_reported_waves{job="phishd",instance="a"}', values: 0 1 0}
      - {series: 'phishd_reported_waves{job="phishd",instance="b"}', values: 0 1 0}
      - {series: 'phishd_rules{job="phishd",instance="a",effect="stolen"}', values: 0 0 1}
      - {series: 'phishd_rules{job="phishd",instance="a",effect="allow"}', values: 5 5 5}
    alert_rule_test:
      - eval_time: 1m
        alertname: PhishdWaveReported
        exp_alerts:
          - exp_labels: {job: phishd, severity: warning}
            exp_annotations:
              summary: Several users have reported copies of one message that was delivered as clean.
              runbook: docs/runbook.md#wave-reported
      - {eval_time: 2m, alertname: PhishdWaveReported}
      - {eval_time: 1m, alertname: PhishdAccountStolen}
      - eval_time: 2m
        alertname: PhishdAccountStolen
        exp_alerts:
          - exp_labels: {job: phishd, severity: critical}
            exp_annotations:
              summary: One of your accounts has started to send phishing.
              runbook: docs/runbook.md#account-stolen
