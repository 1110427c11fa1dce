# For `promtool test rules`. Each case shows one alert quiet and firing, beside series that must not
# set it off. Alerts are read from ALERTS, so that rewording an annotation breaks nothing.
rule_files:
  - ../../contrib/prometheus/rules.yml
evaluation_interval: 1m

tests:
  - name: a crash loop outlasts a change of leader
    interval: 1m
    input_series:
      - series: tasktally_task_crash_looping{instance="a", job_name="shop", task="api"}
        values: 0 0 2 2 2 stale
      - series: tasktally_task_crash_looping{instance="b", job_name="shop", task="api"}
        values: _x5 2x4 0x5
      - series: tasktally_task_crash_looping{instance="a", job_name="blip", task="api"}
        values: 0 0 1 1 0x10
    alert_rule_test:
      - {alertname: TasktallyCrashLoop, eval_time: 6m, exp_alerts: []}
      - {alertname: TasktallyCrashLoop, eval_time: 10m, exp_alerts: []}
    promql_expr_test:
      - expr: &firing ALERTS{alertstate="firing", alertname!="TasktallySilent"}
        eval_time: 7m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyCrashLoop", alertstate="firing", severity="critical",
              job_name="shop", task="api"}
            value: 1

  - name: the first failure of a new series counts, and only if the task never started
    interval: 1m
    input_series:
      - series: tasktally_task_failed_total{job_name="shop", node="n1", reason="driver", started="false"}
        values: _x3 0 1x20
      - series: tasktally_task_failed_total{job_name="shop", node="n2", reason="driver", started="false"}
        values: _x3 0 1x20
      - series: tasktally_task_failed_total{job_name="etl", node="n1", reason="exit", started="true"}
        values: 0+1x24
    alert_rule_test:
      - {alertname: TasktallyNeverStarted, eval_time: 3m, exp_alerts: []}
      - {alertname: TasktallyNeverStarted, eval_time: 15m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyNeverStarted", alertstate="firing", severity="critical",
              job_name="shop", reason="driver"}
            value: 1

  - name: a new kill counts, and an old total or a reset does not
    interval: 1m
    input_series:
      - series: tasktally_task_oom_total{job_name="shop", task="api", node="n1"}
        values: 7x5 8x20
      - series: tasktally_task_oom_total{job_name="etl", task="load", node="n1"}
        values: 7x3 0x20
    alert_rule_test:
      - {alertname: TasktallyOutOfMemory, eval_time: 5m, exp_alerts: []}
      - {alertname: TasktallyOutOfMemory, eval_time: 17m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyOutOfMemory", alertstate="firing", severity="warning",
              job_name="shop", task="api"}
            value: 1

  - name: a flagged node
    interval: 1m
    input_series:
      - series: tasktally_node_outlier{node="n1"}
        values: 0 0 1 1 0
      - series: tasktally_node_outlier{node="n2"}
        values: 0x4
    alert_rule_test:
      - {alertname: TasktallyBadNode, eval_time: 1m, exp_alerts: []}
      - {alertname: TasktallyBadNode, eval_time: 4m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - labels: ALERTS{alertname="TasktallyBadNode", alertstate="firing", severity="critical", node="n1"}
            value: 1

  - name: a flagged node stops paging once it is out of service
    interval: 1m
    input_series:
      - series: tasktally_node_outlier{node="n1", rack="r1"}
        values: 1x5
      - series: tasktally_node_state{node="n1", rack="r1", state="ready"}
        values: 1 0 stale _ 1 1
      - series: tasktally_node_state{node="n1", rack="r1", state="draining"}
        values: _ 1 0 stale
      - series: tasktally_node_state{node="n1", rack="r1", state="ineligible"}
        values: _ _ 1 0 stale
      - series: tasktally_node_state{node="n1", rack="r1", state="down"}
        values: _ _ _ 1 0 stale
      - series: tasktally_node_state{node="n2", rack="r1", state="down"}
        values: 1x5
    alert_rule_test:
      - {alertname: TasktallyBadNode, eval_time: 1m, exp_alerts: []}
      - {alertname: TasktallyBadNode, eval_time: 2m, exp_alerts: []}
      - {alertname: TasktallyBadNode, eval_time: 3m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyBadNode", alertstate="firing", severity="critical",
              node="n1", rack="r1"}
            value: 1

  - name: a flagged rack
    interval: 1m
    input_series:
      - series: tasktally_domain_outlier{domain="rack", rack="r3"}
        values: 0 1 0
      - series: tasktally_domain_outlier{domain="datacenter", datacenter="dc1"}
        values: 0x2
    alert_rule_test:
      - {alertname: TasktallyBadDomain, eval_time: 0m, exp_alerts: []}
      - {alertname: TasktallyBadDomain, eval_time: 2m, exp_alerts: []}
      - alertname: TasktallyBadDomain
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, domain: rack, rack: r3}
            exp_annotations:
              summary: The nodes of rack r3 fail more than their jobs explain
              next: >-
                tasktally's log names the jobs. Look for what these nodes share, such as a switch,
                a mirror or an image, and see that the rest have room before you drain them.
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyBadDomain", alertstate="firing", severity="critical",
              domain="rack", rack="r3"}
            value: 1

  - name: a node stands out from its own pool, and a pool that fails evenly does not
    interval: 1m
    input_series:
      - series: tasktally_node_failures_total{node="n1", node_pool="web"}
        values: 0x10 2+2x30
      - series: tasktally_node_failures_total{node="n2", node_pool="web"}
        values: 0x10 1x30
      - series: tasktally_node_failures_total{node="n3", node_pool="web"}
        values: 0x41
      - series: tasktally_node_failures_total{node="n4", node_pool="ci"}
        values: 0+9x41
      - series: tasktally_node_failures_total{node="n5", node_pool="ci"}
        values: 0+8x41
      - series: tasktally_node_failures_total{node="n6", node_pool="ci"}
        values: 0+7x41
    alert_rule_test:
      - {alertname: TasktallyNodeUnlikePeers, eval_time: 12m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyNodeUnlikePeers", alertstate="firing", severity="info",
              node="n1", node_pool="web"}
            value: 1

  - name: a service stays short, beside a rolling update, a canary and a batch job
    interval: 1m
    input_series:
      - series: tasktally_group_desired{job_name="shop"}
        values: 3x20
      - series: tasktally_group_running{job_name="shop"}
        values: 3 1x12 3x6
      - series: tasktally_group_desired{job_name="rolling"}
        values: 3x20
      - series: tasktally_group_running{job_name="rolling"}
        values: 3 2x4 3x14
      - series: tasktally_group_desired{job_name="canary"}
        values: 3x20
      - series: tasktally_group_running{job_name="canary"}
        values: 4x20
      - series: tasktally_group_running{job_name="batch"}
        values: 0x20
    alert_rule_test:
      - {alertname: TasktallyBelowStrength, eval_time: 10m, exp_alerts: []}
      - {alertname: TasktallyBelowStrength, eval_time: 14m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyBelowStrength", alertstate="firing", severity="critical",
              job_name="shop"}
            value: 1

  - name: the unplaced gauge appears, and goes after a last 0
    interval: 1m
    input_series:
      - series: tasktally_group_unplaced{job_name="huge"}
        values: _x2 4x12 0 stale
      - series: tasktally_group_unplaced{job_name="brief"}
        values: _x2 1 1 0 stale
    alert_rule_test:
      - {alertname: TasktallyUnplaced, eval_time: 11m, exp_alerts: []}
      - {alertname: TasktallyUnplaced, eval_time: 15m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyUnplaced", alertstate="firing", severity="warning",
              job_name="huge"}
            value: 1

  - name: an allocation waits, beside one that is only slow
    interval: 1m
    input_series:
      - series: tasktally_group_pending_age{job_name="shop"}
        values: 0+60x18 0
      - series: tasktally_group_pending_age{job_name="slow"}
        values: 0+60x8 0x10
    alert_rule_test:
      - {alertname: TasktallyStuckPending, eval_time: 15m, exp_alerts: []}
      - {alertname: TasktallyStuckPending, eval_time: 19m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyStuckPending", alertstate="firing", severity="warning",
              job_name="shop"}
            value: 1

  - name: one daily job misses its run, and another makes it
    interval: 1m
    input_series:
      - series: tasktally_job_last_success_age{job_name="backup"}
        values: 86400+60x80 0
      - series: tasktally_job_last_success_age{job_name="report"}
        values: 86400+60x20 0+60x60
    alert_rule_test:
      - {alertname: TasktallyLateCron, eval_time: 60m, exp_alerts: []}
      - {alertname: TasktallyLateCron, eval_time: 81m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyLateCron", alertstate="firing", severity="warning",
              job_name="backup"}
            value: 1

  - name: a deployment fails and reverts, among others that do not
    interval: 1m
    input_series:
      - series: tasktally_deployment_finished_total{job_name="shop", status="failed", rollback="true"}
        values: _x3 0 1x20
      - series: tasktally_deployment_finished_total{job_name="shop", status="successful", rollback="false"}
        values: 0+1x24
      - series: tasktally_deployment_finished_total{job_name="etl", status="cancelled", rollback="false"}
        values: 0+1x24
    alert_rule_test:
      - {alertname: TasktallyFailedDeployment, eval_time: 3m, exp_alerts: []}
      - {alertname: TasktallyFailedDeployment, eval_time: 20m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyFailedDeployment", alertstate="firing", severity="warning",
              job_name="shop", rollback="true"}
            value: 1

  - name: a handover is quiet, no leader or no copy is not, and a usage copy hides neither
    interval: 1m
    input_series:
      - series: tasktally_self_leader{copy="a"}
        values: 1x5 stale
      - series: tasktally_self_leader{copy="b"}
        values: 0x6 1x7 0x9 stale
      - series: tasktally_self_leader{node="n1"}
        values: 1x40
    alert_rule_test:
      - {alertname: TasktallySilent, eval_time: 6m, exp_alerts: []}
      - {alertname: TasktallySilent, eval_time: 12m, exp_alerts: []}
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 21m
        exp_samples: &silent
          - labels: ALERTS{alertname="TasktallySilent", alertstate="firing", severity="critical"}
            value: 1
      - expr: ALERTS{alertstate="firing"}
        eval_time: 35m
        exp_samples: *silent

  - name: one blind copy is enough, and a reconnection or a usage copy is not
    interval: 1m
    input_series:
      - series: tasktally_self_connected{instance="a", copy="a", scheduler="nomad"}
        values: 1x4 0x7 1x5
      - series: tasktally_self_connected{instance="b", copy="b", scheduler="nomad"}
        values: 1 0 1x16
      - series: tasktally_self_connected{instance="c", node="n1", scheduler="nomad"}
        values: 0x18
    alert_rule_test:
      - {alertname: TasktallyBlind, eval_time: 9m, exp_alerts: []}
      - {alertname: TasktallyBlind, eval_time: 13m, exp_alerts: []}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: >-
              ALERTS{alertname="TasktallyBlind", alertstate="firing", severity="critical",
              scheduler="nomad"}
            value: 1
