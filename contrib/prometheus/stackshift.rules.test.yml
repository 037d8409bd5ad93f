# promtool test rules stackshift.rules.test.yml
# Beside each series that should fire is one, "fine", that should not.
rule_files: [stackshift.rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="stackshift", instance="down"}', values: 0+0x20}
      - {series: 'up{job="stackshift", instance="fine"}', values: 1+0x10 0+0x4 1+0x4}
      - {series: 'stackshift_start_time_seconds{job="stackshift", instance="down"}', values: 1 2 3 4+0x20}
      - {series: 'stackshift_start_time_seconds{job="stackshift", instance="fine"}', values: 1 2+0x20}
      - {series: 'stackshift_store_up{instance="down"}', values: 0+0x20}
      - {series: 'stackshift_store_up{instance="fine"}', values: 1+0x10 0+0x4 1+0x4}
    alert_rule_test:
      - alertname: StackshiftStoreDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: down}
            exp_annotations:
              summary: The collector cannot read its store. Agents spool, and no regression is noticed.
      - alertname: StackshiftCollectorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: stackshift, instance: down}
            exp_annotations:
              summary: The collector cannot be scraped, so no regression may be noticed.
      - alertname: StackshiftCollectorRestarting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: stackshift, instance: down}
            exp_annotations:
              summary: The collector has restarted 3 times in an hour.

  - interval: 1m
    input_series:
      - {series: 'stackshift_hosts_reporting{instance="none"}', values: 0+0x40}
      - {series: 'stackshift_hosts_silent{instance="none"}', values: 100+0x40}
      - {series: 'stackshift_hosts_reporting{instance="some"}', values: 70+0x40}
      - {series: 'stackshift_hosts_silent{instance="some"}', values: 30+0x40}
      - {series: 'stackshift_hosts_reporting{instance="fine"}', values: 95+0x40}
      - {series: 'stackshift_hosts_silent{instance="fine"}', values: 5+0x40}
      - {series: 'stackshift_hosts_reporting{instance="new"}', values: 0+0x40}
      - {series: 'stackshift_hosts_silent{instance="new"}', values: 0+0x40}
    alert_rule_test:
      - alertname: StackshiftNoHostReports
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, instance: none}
            exp_annotations:
              summary: No agent reaches the collector. Check the network, tokens and certificate.
      - alertname: StackshiftAgentsSilent
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, instance: some}
            exp_annotations:
              summary: 30% of the hosts have stopped reporting.
      - alertname: StackshiftCollectorDown
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical, job: stackshift}
            exp_annotations:
              summary: The collector cannot be scraped, so no regression may be noticed.

  - interval: 1m
    input_series:
      - {series: 'stackshift_detector_lag_seconds{instance="stuck"}', values: 0+60x60}
      - {series: 'stackshift_detector_lag_seconds{instance="fine"}', values: 0+60x35 0+10x25}
      - {series: 'stackshift_task_failures_total{task="retention"}', values: 0+1x60}
      - {series: 'stackshift_task_failures_total{task="compaction"}', values: 0+0x49 1+0x10}
      - {series: 'stackshift_route_failing_seconds{route="pager"}', values: 0+60x60}
      - {series: 'stackshift_route_failing_seconds{route="fine"}', values: 0+0x50 60+60x9}
      - {series: 'stackshift_http_requests_total{instance="a", role="ingest", code="200"}', values: 0+90x60}
      - {series: 'stackshift_http_requests_total{instance="a", role="ingest", code="503"}', values: 0+10x60}
      - {series: 'stackshift_http_requests_total{instance="fine", role="ingest", code="200"}', values: 0+90x60}
      - {series: 'stackshift_http_requests_total{instance="fine", role="ingest", code="404"}', values: 0+50x60}
      - {series: 'stackshift_http_requests_total{instance="fine", role="ingest", code="429"}', values: 0+1x60}
      - {series: 'stackshift_credentials_stale{instance="a"}', values: 1+0x60}
      - {series: 'stackshift_credentials_stale{instance="fine"}', values: 0+0x55 1+0x4}
      - {series: 'stackshift_certificate_expiry_timestamp_seconds{instance="a"}', values: 864000+0x60}
      - {series: 'stackshift_certificate_expiry_timestamp_seconds{instance="fine"}', values: 2592000+0x60}
    alert_rule_test:
      - alertname: StackshiftDetectorBehind
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, instance: stuck}
            exp_annotations:
              summary: No pass of the detector has succeeded for 1h 0m 0s.
      - alertname: StackshiftUpkeepFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, task: retention}
            exp_annotations:
              summary: retention keeps failing. The collector's log says why.
      - alertname: StackshiftNotificationsFailing
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: critical, route: pager}
            exp_annotations:
              summary: Route pager cannot deliver. `stackshift notify status` says why.
      - alertname: StackshiftWindowsRefused
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, role: ingest}
            exp_annotations:
              summary: The collector refuses 10% of what agents send.
      - alertname: StackshiftCredentialsStale
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: A token or certificate file cannot be read, so its old content is still in force.
      - alertname: StackshiftCertificateExpiring
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The collector's certificate expires within 14 days.

  - interval: 1m
    input_series:
      - {series: 'stackshift_store_room_bytes{instance="filling"}', values: 1000-1x120}
      - {series: 'stackshift_store_used_bytes{instance="filling"}', values: 9000+1x120}
      - {series: 'stackshift_store_room_bytes{instance="fine"}', values: 1000+0x120}
      - {series: 'stackshift_store_used_bytes{instance="fine"}', values: 9000+0x120}
    alert_rule_test:
      - alertname: StackshiftStoreFilling
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, instance: filling}
            exp_annotations:
              summary: The store will be full within a day. Add disk, or set --max-size.

  - interval: 1m
    input_series:
      - {series: 'stackshift_agent_windows_dropped_total{job="agents", instance="a"}', values: 0+1x60}
      - {series: 'stackshift_agent_windows_dropped_total{job="agents", instance="b"}', values: 0+1x60}
      - {series: 'stackshift_agent_windows_dropped_total{job="agents", instance="fine"}', values: 7+0x60}
      - {series: 'stackshift_agent_samples_total{job="agents", instance="a"}', values: 0+1000x60}
      - {series: 'stackshift_agent_samples_lost_total{job="agents", instance="a"}', values: 0+50x60}
      - {series: 'stackshift_agent_samples_total{job="agents", instance="fine"}', values: 0+1000x60}
      - {series: 'stackshift_agent_samples_lost_total{job="agents", instance="fine"}', values: 0+1x60}
    alert_rule_test:
      - alertname: StackshiftAgentsDroppingWindows
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, job: agents}
            exp_annotations:
              summary: "Agents that drop windows which they could not deliver: 2."
      - alertname: StackshiftAgentsLosingSamples
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, job: agents}
            exp_annotations:
              summary: "Agents that lose over 1% of their samples: 1. Raise --ring-size."
