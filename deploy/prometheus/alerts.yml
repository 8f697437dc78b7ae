# docs/monitoring.md has a runbook entry for each alert. They assume one store for each Prometheus.
groups:
  - name: placegraph
    rules:
      - alert: PlacegraphGraphStale
        expr: time() - max(placegraph_graph_current_timestamp_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Changes are in Redis, and no version has been published for them.
          runbook: docs/monitoring.md#placegraphgraphstale

      - alert: PlacegraphWorkerStalled
        expr: placegraph_healthy == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker is up, and has silently stopped.
          runbook: docs/monitoring.md#placegraphworkerstalled

      - alert: PlacegraphNoWorker
        expr: absent(placegraph_healthy)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No worker is running.
          runbook: docs/monitoring.md#placegraphnoworker

      - alert: PlacegraphNoRefresher
        expr: sum(placegraph_refreshing) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Workers are running, and none of them publishes.
          runbook: docs/monitoring.md#placegraphnorefresher

      - alert: PlacegraphNoStandby
        # Only where there have been two dedicated refreshers in the last day.
        expr: |
          sum(placegraph_standby_warm) == 0
          and max_over_time(sum(placegraph_dedicated_refresher)[1d:1m]) > 1
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: If the refresher stops, nothing is published until another has loaded the store.
          runbook: docs/monitoring.md#placegraphnostandby

      - alert: PlacegraphNoAgent
        expr: sum(placegraph_in_group) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers are running, and none of them reads the stream.
          runbook: docs/monitoring.md#placegraphnoagent

      - alert: PlacegraphLagGrowing
        # Every worker reports every partition.
        expr: |
          sum(max by (partition) (placegraph_lag_records)) > 1000
          and deriv(sum(max by (partition) (placegraph_lag_records))[10m:1m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Events arrive faster than the workers apply them.
          runbook: docs/monitoring.md#placegraphlaggrowing

      - alert: PlacegraphImageBacklog
        # It is long and growing, or nobody is working on it.
        expr: |
          max(placegraph_queued_images) > 1000 and deriv(max(placegraph_queued_images)[10m:1m]) > 0
          or max(placegraph_queued_images) > 0 and sum(rate(placegraph_images_total[10m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Images arrive faster than they are classified.
          runbook: docs/monitoring.md#placegraphimagebacklog

      - alert: PlacegraphManyRejects
        # More than one line in ten, and more than a handful.
        expr: |
          9 * sum(rate(placegraph_dead_letters_total[10m])) > sum(rate(placegraph_events_total[10m]))
          and sum(increase(placegraph_dead_letters_total[10m])) > 20
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over a tenth of the events are being rejected.
          runbook: docs/monitoring.md#placegraphmanyrejects

      - alert: PlacegraphClassifierDown
        expr: min(placegraph_dependency_up{service="Triton"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers are waiting for Triton.
          runbook: docs/monitoring.md#placegraphclassifierdown

      - alert: PlacegraphDependencyDown
        expr: min by (service) (placegraph_dependency_up{service!="Triton"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Workers are waiting for Kafka or Redis.
          runbook: docs/monitoring.md#placegraphdependencydown

      - alert: PlacegraphRedisNearlyFull
        expr: max(placegraph_redis_memory_ratio) > 0.85
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis is over 85% full, and the stream stops when it is full.
          runbook: docs/monitoring.md#placegraphredisnearlyfull

      - alert: PlacegraphRowsLost
        expr: max(placegraph_lost_rows) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Redis has lost ingested rows, which Kafka cannot give again.
          runbook: docs/monitoring.md#placegraphrowslost

      - alert: PlacegraphWatchedBurst
        expr: max by (tag) (placegraph_burst_users) > 0
        labels: {severity: info}
        annotations:
          summary: A tag that you watch is in a burst.
          runbook: docs/monitoring.md#placegraphwatchedburst
