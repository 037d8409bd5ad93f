# Alerts on stackshift itself. Regressions are announced by the collector's own routes.
# The first two rules expect the collector to be scraped as the job "stackshift".
groups:
  - name: stackshift-collector
    rules:
      - alert: StackshiftCollectorDown
        expr: up{job="stackshift"} == 0 or absent(up{job="stackshift"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The collector cannot be scraped, so no regression may be noticed.
      - alert: StackshiftCollectorRestarting
        expr: changes(stackshift_start_time_seconds{job="stackshift"}[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The collector has restarted {{ $value }} times in an hour.
      - alert: StackshiftStoreDown
        expr: stackshift_store_up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The collector cannot read its store. Agents spool, and no regression is noticed.
      - alert: StackshiftNoHostReports
        expr: stackshift_hosts_reporting == 0 and stackshift_hosts_silent > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No agent reaches the collector. Check the network, tokens and certificate.
      # Hosts that were retired count as silent for a day. Raise the share if many come and go.
      - alert: StackshiftAgentsSilent
        expr: >
          stackshift_hosts_silent / (stackshift_hosts_silent + stackshift_hosts_reporting) > 0.2
          and stackshift_hosts_reporting > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the hosts have stopped reporting."
      # Leave this one out for a collector with --detect-every 0.
      - alert: StackshiftDetectorBehind
        expr: stackshift_detector_lag_seconds > 1800
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No pass of the detector has succeeded for {{ $value | humanizeDuration }}.
      - alert: StackshiftUpkeepFailing
        expr: increase(stackshift_task_failures_total{task!="detection"}[15m]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.task }} keeps failing. The collector's log says why."
      - alert: StackshiftNotificationsFailing
        expr: stackshift_route_failing_seconds > 900
        labels: {severity: critical}
        annotations:
          summary: Route {{ $labels.route }} cannot deliver. `stackshift notify status` says why.
      - alert: StackshiftWindowsRefused
        expr: >
          sum without (code) (rate(stackshift_http_requests_total{role="ingest", code=~"400|401|403|413|429|5.."}[10m]))
          / sum without (code) (rate(stackshift_http_requests_total{role="ingest"}[10m])) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The collector refuses {{ $value | humanizePercentage }} of what agents send.
      # A store that retention holds steady does not fire, however full it is.
      - alert: StackshiftStoreFilling
        expr: >
          predict_linear(stackshift_store_room_bytes[6h], 86400) <= 0
          and stackshift_store_room_bytes < stackshift_store_used_bytes / 2
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The store will be full within a day. Add disk, or set --max-size.
      - alert: StackshiftCredentialsStale
        expr: stackshift_credentials_stale == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A token or certificate file cannot be read, so its old content is still in force.
      - alert: StackshiftCertificateExpiring
        expr: stackshift_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The collector's certificate expires within 14 days.

  # For agents that run with --metrics. One alert stands for all the hosts of a job.
  - name: stackshift-agents
    rules:
      - alert: StackshiftAgentsDroppingWindows
        expr: count by (job) (increase(stackshift_agent_windows_dropped_total[30m]) > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Agents that drop windows which they could not deliver: {{ $value }}."
      - alert: StackshiftAgentsLosingSamples
        expr: >
          count by (job) (
            rate(stackshift_agent_samples_lost_total[15m])
            > 0.01 * rate(stackshift_agent_samples_total[15m])
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Agents that lose over 1% of their samples: {{ $value }}. Raise --ring-size."
