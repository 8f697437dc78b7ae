# promtool test rules alerts.test.yml
# In each case the alert is quiet after 30 minutes, and firing after 60.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  # An idle graph stays current; then it stops being so.
  - interval: 1m
    input_series:
      - {series: 'placegraph_graph_current_timestamp_seconds', values: 0+60x30 1800x30}
    alert_rule_test:
      - {alertname: PlacegraphGraphStale, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphGraphStale", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # One bad scrape is ignored.
  - interval: 1m
    input_series:
      - {series: 'placegraph_healthy', values: 1x10 0 1x19 0x30}
    alert_rule_test:
      - {alertname: PlacegraphWorkerStalled, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphWorkerStalled", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # The last worker goes away.
  - interval: 1m
    input_series:
      - {series: 'placegraph_healthy', values: 1x30 stale}
    alert_rule_test:
      - {alertname: PlacegraphNoWorker, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphNoWorker", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A handover is ignored.
  - interval: 1m
    input_series:
      - {series: 'placegraph_refreshing', values: 1x28 0 1 0x30}
    alert_rule_test:
      - {alertname: PlacegraphNoRefresher, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphNoRefresher", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A standby loads, and later dies.
  - interval: 1m
    input_series:
      - {series: 'placegraph_standby_warm', values: 0x15 1x14 0x30}
      - {series: 'placegraph_dedicated_refresher', values: 2x30 1x30}
    alert_rule_test:
      - {alertname: PlacegraphNoStandby, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphNoStandby", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A rebalance is ignored.
  - interval: 1m
    input_series:
      - {series: 'placegraph_in_group', values: 1x28 0 1 0x30}
    alert_rule_test:
      - {alertname: PlacegraphNoAgent, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphNoAgent", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A large backlog that shrinks is fine.
  - interval: 1m
    input_series:
      - {series: 'placegraph_lag_records{partition="0"}', values: 90000-1000x30 60000+1000x30}
    alert_rule_test:
      - {alertname: PlacegraphLagGrowing, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphLagGrowing", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A backlog of images shrinks, and then grows.
  - interval: 1m
    input_series:
      - {series: placegraph_queued_images, values: 90000-1000x30 60000+1000x30}
      - {series: 'placegraph_images_total{outcome="classified"}', values: 0+2000x61}
    alert_rule_test:
      - {alertname: PlacegraphImageBacklog, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphImageBacklog", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A short one is no longer worked on.
  - interval: 1m
    input_series:
      - {series: placegraph_queued_images, values: 20x61}
      - {series: 'placegraph_images_total{outcome="classified"}', values: 0+100x30 3000x30}
    alert_rule_test:
      - {alertname: PlacegraphImageBacklog, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphImageBacklog", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # 2% are rejected, and after a bad producer release 99%.
  - interval: 1m
    input_series:
      - {series: 'placegraph_events_total{outcome="uploaded"}', values: 0+1000x30 30000+10x30}
      - {series: 'placegraph_dead_letters_total{reason="field"}', values: 0+20x30 600+990x30}
    alert_rule_test:
      - {alertname: PlacegraphManyRejects, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphManyRejects", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A restart is ignored.
  - interval: 1m
    input_series:
      - {series: 'placegraph_dependency_up{service="Triton"}', values: 1x10 0x2 1x16 0x30}
    alert_rule_test:
      - {alertname: PlacegraphClassifierDown, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphClassifierDown", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # Triton has its own alert.
  - interval: 1m
    input_series:
      - {series: 'placegraph_dependency_up{service="Kafka"}', values: 1x30 0x30}
      - {series: 'placegraph_dependency_up{service="Triton"}', values: 0x60}
    alert_rule_test:
      - {alertname: PlacegraphDependencyDown, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphDependencyDown", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # Memory grows.
  - interval: 1m
    input_series:
      - {series: 'placegraph_redis_memory_ratio', values: 0.8x30 0.9x30}
    alert_rule_test:
      - {alertname: PlacegraphRedisNearlyFull, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphRedisNearlyFull", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # Redis comes back without a backfill.
  - interval: 1m
    input_series:
      - {series: 'placegraph_lost_rows', values: 0x30 5000x30}
    alert_rule_test:
      - {alertname: PlacegraphRowsLost, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphRowsLost", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]

  # A river floods.
  - interval: 1m
    input_series:
      - {series: 'placegraph_burst_users{tag="flood"}', values: 0x30 12x30}
      - {series: 'placegraph_burst_users{tag="fire"}', values: 0x60}
    alert_rule_test:
      - {alertname: PlacegraphWatchedBurst, eval_time: 30m, exp_alerts: []}
    promql_expr_test:
      - expr: count(ALERTS{alertname="PlacegraphWatchedBurst", alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{}', value: 1}]
