# The same alerts as ../datadog/monitors, for the default prefix and tags.
#
# With --ha, scrape both copies: `without (instance)` joins them. Every other label, such as region
# or one from --meta-tag, stays on the alert for routing. Add your --node-tag tags to the lists that
# name node_pool, or those alerts fire once for each rack.
groups:
  - name: tasktally-tasks
    rules:
      - alert: TasktallyCrashLoop
        expr: max without (instance) (tasktally_task_crash_looping) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.group }}/{{ $labels.task }} is crash-looping"
          next: >-
            Group its restarts by reason and node. On many nodes, read its logs and revert the job
            if it has just changed. On one node, see whether that node is flagged.

      - alert: TasktallyNeverStarted
        expr: >-
          sum without (instance, node, node_id, datacenter, node_class, node_pool, started)
          (increase(tasktally_task_failed_total{started="false"}[10m])) > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.task }} fails before it starts ({{ $labels.reason }})"
          next: >-
            It left no logs, so read the task events in `nomad alloc status`. Check the image or
            command, the artifact, the template or the config block, as the reason says.

      - alert: TasktallyOutOfMemory
        expr: >-
          sum without (instance, node, node_id, datacenter, node_class, node_pool)
          (increase(tasktally_task_oom_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.task }} runs out of memory"
          next: >-
            If its use of memory is level, raise the limit. If it climbs from each start, look for a
            leak in the latest release.

  - name: tasktally-nodes
    rules:
      - alert: TasktallyBadNode
        expr: >-
          max without (instance) (tasktally_node_outlier) > 0
          unless ignoring (state) max without (instance)
          (tasktally_node_state{state=~"draining|ineligible|down"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} fails more than its jobs explain"
          next: >-
            tasktally's log names the jobs. Take the node out with `nomad node drain -enable`, then
            check its disk, drivers and network. If TasktallyBadDomain fires too, start with that.

      - alert: TasktallyBadDomain
        expr: max without (instance) (tasktally_domain_outlier) > 0
        labels:
          severity: critical
        annotations:
          summary: >-
            The nodes of {{ $labels.domain }} {{ index $labels $labels.domain }} fail more than their
            jobs explain
          next: >-
            tasktally's log names the jobs. Look for what these nodes share, such as a switch, a
            mirror or an image, and see that the rest have room before you drain them.

      # The counterpart of Datadog's outliers(): over three times the median of the node's
      # datacenter, class and pool, with a margin for when that median is 0.
      - alert: TasktallyNodeUnlikePeers
        expr: >-
          sum without (instance) (increase(tasktally_node_failures_total[30m]))
          > ignoring (node, node_id) group_left ()
          5 + 3 * quantile without (node, node_id)
          (0.5, sum without (instance) (increase(tasktally_node_failures_total[30m])))
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "Node {{ $labels.node }} has more failures than its peers"
          next: >-
            If TasktallyBadNode fires for it too, drain it. If not, group its failures and restarts
            by job_name, and suspect the job at the top.

  - name: tasktally-jobs
    rules:
      - alert: TasktallyBelowStrength
        expr: >-
          max without (instance) (tasktally_group_desired)
          - max without (instance) (tasktally_group_running) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.group }} is {{ $value }} short of its count"
          next: >-
            See in `nomad job status` whether the missing allocations are unplaced, pending or
            failing.

      - alert: TasktallyUnplaced
        expr: max without (instance) (tasktally_group_unplaced) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.group }} cannot be placed"
          next: >-
            Read "Placement Failure" in `nomad job status`. Add capacity, ask for less, or mend the
            constraint that rules out every node.

      - alert: TasktallyStuckPending
        expr: max without (instance) (tasktally_group_pending_age) > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }}/{{ $labels.group }} is stuck pending"
          next: >-
            Read the last task event in `nomad alloc status`. Look for a template that waits for a
            missing key, a slow download or a prestart task that does not end.

      # 25 hours suits a daily job. Copy the rule, with a job_name matcher, for other schedules.
      - alert: TasktallyLateCron
        expr: max without (instance) (tasktally_job_last_success_age) > 90000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job_name }} has not succeeded for over 25 hours"
          next: >-
            List its runs with `nomad job status`. Read the logs of one that failed, or stop one
            that hangs, then run the job again.

      - alert: TasktallyFailedDeployment
        expr: >-
          sum without (instance, status)
          (increase(tasktally_deployment_finished_total{status="failed"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A deployment of {{ $labels.job_name }} failed (rollback: {{ $labels.rollback }})"
          next: >-
            See which allocations were unhealthy in `nomad job status`. With no rollback the job may
            be half updated, so go back with `nomad job revert`.

  # node="" leaves out the per-node usage copies, which count no transitions.
  - name: tasktally-self
    rules:
      - alert: TasktallySilent
        expr: absent(tasktally_self_leader{node=""} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No copy of tasktally is counting, so its other alerts cannot fire
          next: >-
            See that it runs and is scraped. If it is, no copy can take the lock, and the log says
            why.

      - alert: TasktallyBlind
        expr: min without (instance, copy) (tasktally_self_connected{node=""}) < 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A copy of tasktally cannot read {{ $labels.scheduler }}"
          next: >-
            Read its log, then run `tasktally check` with the same settings. Look for an expired
            token or certificate, or a cluster with no leader.
