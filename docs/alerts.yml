# Example Prometheus alert rules for Walfeed. Fit the thresholds to your own needs.
groups:
  - name: walfeed
    rules:
      - alert: WalfeedStreamFailed
        expr: walfeed_queue_failed == 1 or walfeed_group_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "Group {{ $labels.group }} of topic {{ $labels.topic }} has stopped. `walfeed status` says why."
      - alert: WalfeedCannotServe
        expr: walfeed_problems > 0
        labels: {severity: critical}
        annotations:
          summary: "The agent on DataNode {{ $labels.nodeId }} cannot serve. `walfeed doctor` says why."
      - alert: WalfeedFailover
        expr: walfeed_down_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "DataNode {{ $labels.nodeId }} stands in for one that is down. `walfeed status` says what may be missing."
      - alert: WalfeedMetricsStale
        expr: time() - walfeed_updated_timestamp_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The agent on DataNode {{ $labels.nodeId }} has stopped updating its metrics. Check its disk."
      - alert: WalfeedAgentMissing
        expr: up_time{nodeType="DATANODE"} unless on (cluster, nodeId) walfeed_problems
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "DataNode {{ $labels.nodeId }} runs without the agent."
      - alert: WalfeedGroupBehind
        expr: max by (cluster, topic, group) (walfeed_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} of topic {{ $labels.topic }} is {{ $value | humanizeDuration }} behind."
      - alert: WalfeedRedelivering
        expr: sum by (cluster, topic, group) (increase(walfeed_redeliveries_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Members of group {{ $labels.group }} keep failing to commit what they receive."
      - alert: WalfeedRetentionNearlyFull
        expr: walfeed_retained_bytes > 0.8 * walfeed_retention_cap_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "DataNode {{ $labels.nodeId }} will soon drop WAL that a group has not read."
      - alert: WalfeedDiskNearlyFull
        expr: 0.8 * walfeed_free_disk_bytes < walfeed_free_disk_floor_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "DataNode {{ $labels.nodeId }} will soon drop retained WAL to keep its disk from filling."
  - name: walfeed-replay
    rules:
      - alert: WalfeedReplayNotReady
        expr: max by (replay) (walfeed_replay_ready) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No process of replay {{ $labels.replay }} can apply changes. Its log says why."
      - alert: WalfeedReplayGone
        expr: max by (replay) (max_over_time(walfeed_replay_ready[1d])) unless max by (replay) (walfeed_replay_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Replay {{ $labels.replay }} has stopped. See its log, and `walfeed replays status`."
      - alert: WalfeedReplayBehind
        expr: max by (replay) (walfeed_replay_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replay {{ $labels.replay }} is {{ $value | humanizeDuration }} behind."
      - alert: WalfeedReplayRejects
        # A row that is rejected before the first scrape shows as no increase.
        expr: >-
          sum by (replay) (increase(walfeed_replay_rejected_rows_total[1h])) > 0
          or sum by (replay) (walfeed_replay_rejected_rows_total unless walfeed_replay_rejected_rows_total offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: "Replay {{ $labels.replay }} has rejected rows. `walfeed rejects list` says why."
      - alert: WalfeedReplayMissesDataNodes
        expr: max by (replay) (walfeed_replay_missing_datanodes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replay {{ $labels.replay }} cannot read {{ $value }} of the DataNodes."
