# docs/monitoring.md says what each alert means, and what to do.
groups:
  - name: toolpool
    rules:
      - alert: ToolHasNoWorker
        expr: max by (pool, tool) (toolpool_backlog) > 0 and max by (pool, tool) (toolpool_tool_workers) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Calls to {{ $labels.tool }} wait, and no worker serves it."}
      - alert: PoolHasNoScheduler
        expr: max by (pool) (toolpool_backlog_by_reason{reason="no_scheduler"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Calls wait in pool {{ $labels.pool }}, and no scheduler releases them."}
      - alert: ToolNeedsWorkers
        expr: >-
          max by (pool, tool) (toolpool_backlog_for_workers) > 0
          and max by (pool, tool) (toolpool_backlog_oldest_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More workers would help {{ $value }} calls to {{ $labels.tool }}."}
      - alert: BacklogIsOld
        expr: >-
          max by (pool, tool, reason) (toolpool_backlog_by_reason{reason!~"slots|share|no_worker|max_sessions|no_scheduler"}) > 0
          and on (pool, tool) max by (pool, tool) (toolpool_backlog_oldest_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} calls to {{ $labels.tool }} wait for {{ $labels.reason }}. More workers would not help them."}
      - alert: ToolIsFailing
        expr: >-
          sum by (pool, tool) (rate(toolpool_calls_total{outcome=~"failed|timeout|unavailable|rate_limited|bad_output"}[5m]))
          / sum by (pool, tool) (rate(toolpool_calls_total[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.tool }} fail."}
      - alert: OutcomeUnknown
        expr: max by (pool, tool) (toolpool_calls_unresolved) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} calls to {{ $labels.tool }} may or may not have taken effect, and are unresolved."}
      - alert: ApprovalIsOld
        expr: max by (pool, tool) (toolpool_held_oldest_seconds) > 3600
        labels: {severity: warning}
        annotations: {summary: "A call to {{ $labels.tool }} has awaited approval for over an hour."}
      - alert: SlotsAreStuck
        expr: toolpool_slots_stuck > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.tool }} ignores cancellation on {{ $labels.instance }}."}
      - alert: NotReady
        expr: toolpool_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot take calls."}
      - alert: BrokerIsFull
        expr: max by (pool) (max_over_time(toolpool_broker_full[1m])) == 1
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The broker of pool {{ $labels.pool }} is out of space."}
      - alert: PoolIsNearlyFull
        expr: max by (pool) (toolpool_pool_pressure) > 0.85
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Pool {{ $labels.pool }} will soon refuse new calls."}
      - alert: ModelIsFailing
        expr: >-
          sum by (pool, model) (rate(toolpool_model_calls_total{outcome!="ok"}[5m]))
          / sum by (pool, model) (rate(toolpool_model_calls_total[5m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail."}
