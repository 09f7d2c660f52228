# Recording and alert rules for phishd. deploy/grafana/generate.py makes Grafana's alert rules from
# this file.
#
# Scrape all hosts that share a store in one job whose name starts with "phishd". Each of them
# exports the same estimate and the same alarm, so those are taken with max and never summed.
groups:
  - name: phishd-recording
    rules:
      - record: job_verdict:phishd_messages:rate5m
        expr: sum by (job, verdict) (rate(phishd_messages_total[5m]))
      - record: job:phishd_flagged:ratio_rate1h
        expr: >-
          sum by (job) (rate(phishd_messages_total{verdict="phish"}[1h]))
          / sum by (job) (rate(phishd_messages_total[1h]))
      - record: job:phishd_scan_seconds:p99_rate5m
        expr: histogram_quantile(0.99, sum by (job, le) (rate(phishd_scan_seconds_bucket[5m])))
      - record: job_evidence:phishd_fpr_estimate:max
        expr: max by (job, evidence) (phishd_fpr_estimate{evidence!="report"})
      - record: job_evidence:phishd_fpr_lower_bound:max
        expr: max by (job, evidence) (phishd_fpr_lower_bound)
      - record: job_evidence:phishd_fpr_upper_bound:max
        expr: max by (job, evidence) (phishd_fpr_upper_bound{evidence!="report"})

  - name: phishd-false-alarms
    rules:
      # The daemon's sequential test has already weighed the evidence, so the wait is short.
      - alert: PhishdFalseAlarmsRising
        expr: max by (job) (phishd_drift_state{state="alarm"}) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: phishd flags legitimate mail at over twice its target rate.
          runbook: docs/runbook.md#false-alarms-rising
      - alert: PhishdFalseAlarmsConfirmed
        expr: max by (job) (phishd_drift_alarm{evidence="audit"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Your own audit labels confirm that phishd flags too much legitimate mail.
          runbook: docs/runbook.md#false-alarms-confirmed
      # It can outlast the alarm, until all the evidence says ok.
      - alert: PhishdProtectionActive
        expr: max by (job) (phishd_protection_active) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: phishd delivers phishing with a header, in place of rejecting or holding it.
          runbook: docs/runbook.md#protection-active
      # The alarm needs five domains, which two large mail providers do not make.
      - alert: PhishdFewSendersFlagged
        expr: >-
          max by (job) (phishd_fpr_lower_bound{evidence!~"report|regular"})
          > 2 * max by (job) (phishd_fpr_target)
          unless max by (job) (phishd_drift_state{state="alarm"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: phishd flags too much legitimate mail, from too few domains for an alarm.
          runbook: docs/runbook.md#few-senders-flagged
      - alert: PhishdPhishingMissed
        expr: >-
          max by (job) (phishd_miss_rate_lower_bound > phishd_miss_rate_limit
          or (phishd_miss_rate_expected > phishd_miss_rate_limit
          and phishd_miss_rate_upper_bound > phishd_miss_rate_limit))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: phishd catches less of the phishing than min_catch_rate.
          runbook: docs/runbook.md#phishing-missed
      - alert: PhishdAuditNeeded
        expr: max by (job) (phishd_drift_state{state="warning"}) == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The mail has changed, and only an audit can tell phishing from false alarms.
          runbook: docs/runbook.md#audit-needed
      # Three days, so that a weekend without replies stays quiet.
      - alert: PhishdNoEvidence
        expr: >-
          sum by (job) (increase(phishd_messages_total[3d])) > 100
          unless sum by (job) (increase(phishd_known_good_total{evidence!="report"}[3d])) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: phishd sees no known-good mail, so it cannot notice false alarms.
          runbook: docs/runbook.md#no-evidence

  - name: phishd-service
    rules:
      - alert: PhishdDown
        expr: up{job=~"phishd.*"} == 0 or absent(up{job=~"phishd.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: phishd does not answer, so mail passes unscored.
          runbook: docs/runbook.md#daemon-down
      - alert: PhishdMailUnscored
        expr: >-
          sum by (job, instance) (increase(phishd_messages_total{verdict="unscored"}[15m]))
          + sum by (job, instance) (increase(phishd_connections_refused_total[15m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: phishd let mail through without a score.
          runbook: docs/runbook.md#mail-unscored
      - alert: PhishdDocumentsUnread
        expr: >-
          increase(phishd_helper_failures_total[15m]) + increase(phishd_busy_total[15m]) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: phishd scored mail without opening its documents.
          runbook: docs/runbook.md#documents-unread
      - alert: PhishdResolverDown
        expr: phishd_resolver_up == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: phishd has no name server, so it verifies no sender and phishing gets headers only.
          runbook: docs/runbook.md#resolver-down
      # A name server that refuses this host, or cannot reach the Internet, still counts as up.
      - alert: PhishdLookupsFailing
        expr: >-
          sum by (job, instance) (increase(phishd_dmarc_total{result="unknown"}[1h]))
          > 10 > sum by (job, instance) (increase(phishd_dmarc_total[1h])) / 2
          unless on (job, instance) min_over_time(phishd_resolver_up[1h]) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: phishd's name server answers, but most senders cannot be verified.
          runbook: docs/runbook.md#resolver-down
      # The mail server fails open, so a milter that it cannot reach shows in no other way.
      - alert: PhishdNoMail
        expr: sum by (job, instance) (increase(phishd_messages_total[6h])) == 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: phishd runs, but no mail reaches it.
          runbook: docs/runbook.md#no-mail
      - alert: PhishdReloadFailed
        expr: phishd_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: phishd refused new settings or a new model, and runs on the old ones.
          runbook: docs/runbook.md#reload-failed
      - alert: PhishdStoreFailing
        expr: phishd_store_up == 0 or increase(phishd_monitor_dropped_total[15m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: phishd cannot store evidence. Mail still flows.
          runbook: docs/runbook.md#store-failing
      - alert: PhishdWaveReported
        expr: max by (job) (phishd_reported_waves) > 0
        for: 0s
        labels: {severity: warning}
        annotations:
          summary: Several users have reported copies of one message that was delivered as clean.
          runbook: docs/runbook.md#wave-reported
      - alert: PhishdAccountStolen
        expr: max by (job) (phishd_rules{effect="stolen"}) > 0
        for: 0s
        labels: {severity: critical}
        annotations:
          summary: One of your accounts has started to send phishing.
          runbook: docs/runbook.md#account-stolen
      - alert: PhishdBlockListFailed
        expr: phishd_block_lists_failed > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: phishd cannot read a block list, and keeps the entries that it had.
          runbook: docs/runbook.md#block-list-failed
      - alert: PhishdModelsDiffer
        expr: count by (job) (count by (job, model) (phishd_model_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Hosts that share a store run different models.
          runbook: docs/runbook.md#models-differ
