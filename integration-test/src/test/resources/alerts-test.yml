# For `promtool test rules`. Each case has a healthy twin, which must stay silent.
rule_files: [../../../../docs/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a replay that is stuck or gone, and one whose standby takes over
    interval: 1m
    input_series:
      - {series: 'walfeed_replay_ready{replay="fine", instance="a"}', values: '1x4 stale'}
      - {series: 'walfeed_replay_ready{replay="fine", instance="b"}', values: '0x5 1x20'}
      - {series: 'walfeed_replay_ready{replay="stuck"}', values: '1x4 0x20'}
      - {series: 'walfeed_replay_ready{replay="gone"}', values: '1x4 stale'}
    promql_expr_test:
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples: []
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="WalfeedReplayNotReady", replay="stuck"}', value: 1}
          - {labels: '{alertname="WalfeedReplayGone", replay="gone"}', value: 1}
  - name: a replay that is behind, or misses a DataNode
    interval: 1m
    input_series:
      - {series: 'walfeed_replay_lag_seconds{replay="fine"}', values: '400x2 1x20'}
      - {series: 'walfeed_replay_lag_seconds{replay="slow"}', values: '400x20'}
      - {series: 'walfeed_replay_missing_datanodes{replay="fine"}', values: '1x2 0x20'}
      - {series: 'walfeed_replay_missing_datanodes{replay="slow"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="WalfeedReplayBehind", replay="slow"}', value: 1}
          - {labels: '{alertname="WalfeedReplayMissesDataNodes", replay="slow"}', value: 1}
  - name: rejects, also before the first scrape
    interval: 1m
    input_series:
      - {series: 'walfeed_replay_rejected_rows_total{replay="fine"}', values: '0x200'}
      - {series: 'walfeed_replay_rejected_rows_total{replay="early"}', values: '3x200'}
      - {series: 'walfeed_replay_rejected_rows_total{replay="late"}', values: '0x90 1x110'}
    promql_expr_test:
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="WalfeedReplayRejects", replay="early"}', value: 1}
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 100m
        exp_samples:
          - {labels: '{alertname="WalfeedReplayRejects", replay="late"}', value: 1}
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 190m
        exp_samples: []
  - name: groups
    interval: 1m
    input_series:
      - {series: 'walfeed_queue_failed{group="fine"}', values: '0x30'}
      - {series: 'walfeed_queue_failed{group="lost"}', values: '0x2 1x30'}
      - {series: 'walfeed_group_failed{group="expired"}', values: '0x2 1x30'}
      - {series: 'walfeed_lag_seconds{group="fine"}', values: '299x30'}
      - {series: 'walfeed_lag_seconds{group="slow"}', values: '301x30'}
      - {series: 'walfeed_redeliveries_total{group="fine"}', values: '7x30'}
      - {series: 'walfeed_redeliveries_total{group="crashing"}', values: '0+1x30'}
    promql_expr_test:
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WalfeedStreamFailed", group="lost"}', value: 1}
          - {labels: '{alertname="WalfeedStreamFailed", group="expired"}', value: 1}
          - {labels: '{alertname="WalfeedGroupBehind", group="slow"}', value: 1}
          - {labels: '{alertname="WalfeedRedelivering", group="crashing"}', value: 1}
  - name: DataNodes
    interval: 1m
    input_series:
      - {series: 'up_time{nodeType="DATANODE", nodeId="1"}', values: '1x20'}
      - {series: 'up_time{nodeType="DATANODE", nodeId="2"}', values: '1x20'}
      - {series: 'up_time{nodeType="DATANODE", nodeId="3"}', values: '1x20'}
      - {series: 'walfeed_problems{nodeId="1"}', values: '0x20'}
      - {series: 'walfeed_problems{nodeId="2"}', values: '0x2 1x20'}
      - {series: 'walfeed_updated_timestamp_seconds{nodeId="1"}', values: '0+60x20'}
      - {series: 'walfeed_updated_timestamp_seconds{nodeId="2"}', values: '0x20'}
      - {series: 'walfeed_retained_bytes{nodeId="1"}', values: '79x20'}
      - {series: 'walfeed_retained_bytes{nodeId="2"}', values: '81x20'}
      - {series: 'walfeed_retention_cap_bytes{nodeId="1"}', values: '100x20'}
      - {series: 'walfeed_retention_cap_bytes{nodeId="2"}', values: '100x20'}
      - {series: 'walfeed_free_disk_bytes{nodeId="1"}', values: '130x20'}
      - {series: 'walfeed_free_disk_bytes{nodeId="2"}', values: '120x20'}
      - {series: 'walfeed_free_disk_floor_bytes{nodeId="1"}', values: '100x20'}
      - {series: 'walfeed_free_disk_floor_bytes{nodeId="2"}', values: '100x20'}
      - {series: 'walfeed_down_nodes{nodeId="1"}', values: '0 1x2 0x17'}
      - {series: 'walfeed_down_nodes{nodeId="2"}', values: '1x20'}
    promql_expr_test:
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (alertname, replay, group, nodeId) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="WalfeedCannotServe", nodeId="2"}', value: 1}
          - {labels: '{alertname="WalfeedMetricsStale", nodeId="2"}', value: 1}
          - {labels: '{alertname="WalfeedAgentMissing", nodeId="3"}', value: 1}
          - {labels: '{alertname="WalfeedRetentionNearlyFull", nodeId="2"}', value: 1}
          - {labels: '{alertname="WalfeedDiskNearlyFull", nodeId="2"}', value: 1}
          - {labels: '{alertname="WalfeedFailover", nodeId="2"}', value: 1}
