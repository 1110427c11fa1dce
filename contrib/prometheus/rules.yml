# The same alerts as ../datadog/monitors, for the default prefix and tags.
#
# tasktally decides whose fault an incident is, and sends one problem_age gauge for it, in seconds.
# So each alert says "this problem has lasted that long", and has no `for` timer to lose when the
# leading copy changes. A rack waits less than its nodes, and a node or a shared cause less than
# its jobs.
#
# The `page` annotation links to the alert's evidence on tasktally's own page.
# A Nomad job's name may hold any character, so the commands in `next` escape it for the shell.
groups:
  # The rules of one group run in order, so each sees what those above it have just recorded.
  - name: tasktally
    rules:
      # 1 while a leading copy reads the cluster. A cluster that has none is 0 for a day.
      - record: tasktally:watching
        expr: >-
          max by (cluster, region, scheduler)
          (tasktally_self_connected and on (cluster, instance) tasktally_self_leader{copy_role="main"} == 1)
          or 0 * max by (cluster, region, scheduler)
          (last_over_time(tasktally_self_connected{copy_role="main"}[1d]))

      # The next four rules make one series of each problem, whichever copy reports it.
      #
      # - `without` drops the labels that say where tasktally itself runs, so that a move, an upgrade
      #   or a change of leader makes no new alert. The Prometheus chart and the Operator add most of
      #   them. Every other label, such as one from --meta-tag, stays for routing.
      # - Without honor_labels, their `namespace` or `node` pushes ours aside to exported_*.
      #   label_replace puts it back.
      # - The 3 minutes are how long an alert takes to resolve.
      # - After `or`, a problem keeps its last value while nobody watches, since silence does not
      #   mean that it was mended. A copy that comes back gets 2 minutes to find it again.
      # - A job is left out while a shared cause answers for it. The ages that it had before stay in
      #   the 3 minutes, but grow no further.
      - record: tasktally:job_problem_age
        expr: >-
          max without (instance, pod, controller_revision_hash, pod_template_hash, node, exported_namespace, shared)
          (label_replace(max_over_time(tasktally_job_problem_age{shared!="true"}[3m]),
          "namespace", "$1", "exported_namespace", "(.+)")) > 0
          or tasktally:job_problem_age
          and on (cluster, region, scheduler) min_over_time(tasktally:watching[2m]) == 0

      - record: tasktally:node_problem_age
        expr: >-
          max without (instance, pod, controller_revision_hash, pod_template_hash, namespace, exported_node)
          (label_replace(max_over_time(tasktally_node_problem_age[3m]),
          "node", "$1", "exported_node", "(.+)")) > 0
          or tasktally:node_problem_age
          and on (cluster, region, scheduler) min_over_time(tasktally:watching[2m]) == 0

      - record: tasktally:domain_problem_age
        expr: >-
          max without (instance, pod, controller_revision_hash, pod_template_hash, namespace, node)
          (max_over_time(tasktally_domain_problem_age[3m])) > 0
          or tasktally:domain_problem_age
          and on (cluster, region, scheduler) min_over_time(tasktally:watching[2m]) == 0

      - record: tasktally:cluster_problem_age
        expr: >-
          max without (instance, pod, controller_revision_hash, pod_template_hash, namespace, node)
          (max_over_time(tasktally_cluster_problem_age[3m])) > 0
          or tasktally:cluster_problem_age
          and on (cluster, region, scheduler) min_over_time(tasktally:watching[2m]) == 0

      - alert: TasktallyCrashLoop
        expr: tasktally:job_problem_age{kind="crash_loop", reason!="oom"} > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} keeps failing ({{ $labels.reason }})"
          next: >-
            No node is to blame. It may run between failures, so look at the attempt that failed.
            If the reason is exit, signal or health, read its logs.
            If not, it may have left none, so read its events{{ if eq $labels.scheduler "nomad" }}:
            `nomad job status -namespace {{ $labels.namespace }}
            {{ reReplaceAll `[^\w./:@-]` `\$0` $labels.job_name }}` lists
            allocations for `nomad alloc status`{{ else if eq $labels.scheduler "kubernetes" }}:
            `kubectl get pods -n {{ $labels.namespace }}` lists
            pods for `kubectl describe pod`{{ end }}.
            `tasktally status` says where to look.
          # The address is that of the copy which leads, and which sent a problem with these labels.
          # To link through a proxy, put its address in place of http://{{ .Labels.instance }}.
          page: &page |-
            {{- $same := "" -}}
            {{- range $key, $value := $labels }}{{ if not (match "^(__name__|namespace|node)$" $key) -}}
              {{- $same = printf "%s, %s=%q" $same $key $value -}}
            {{- end }}{{ end -}}
            {{- $sent := printf "last_over_time({__name__=~'tasktally_.+_problem_age'%s}[3m])" $same -}}
            {{- range printf "topk(1, tasktally_self_leader == 1 and on (cluster, instance) %s)" $sent | query -}}
              http://{{ .Labels.instance }}/
              {{- if $labels.job_name -}}
                ?namespace={{ urlquery $labels.namespace }}&job={{ urlquery $labels.job_name }}
              {{- else if $labels.node -}}
                ?node={{ urlquery $labels.node }}
              {{- else if $labels.domain -}}
                ?domain_value={{ urlquery $labels.domain_value }}
              {{- end -}}
            {{- end -}}

      # Without `kind`, a first kill and the crash loop that may follow are one alert.
      - alert: TasktallyOutOfMemory
        expr: max without (kind) (tasktally:job_problem_age{reason="oom"}) > 150
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} runs out of memory"
          next: >-
            If its use of memory is level, raise the limit. If it climbs from each start, look for a
            leak in the latest release.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyUnhealthyJob
        expr: tasktally:job_problem_age{kind="unhealthy"} > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} runs, but fails its health checks"
          next: >-
            Read what the failing check
            says{{ if eq $labels.scheduler "nomad" }} in `nomad alloc checks`, or in
            Consul{{ else if eq $labels.scheduler "kubernetes" }} in
            `kubectl get events -n {{ $labels.namespace }} --field-selector reason=Unhealthy`{{ end }}.
            If every copy fails it, look first at what they depend on.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyFailedDeployment
        expr: tasktally:job_problem_age{kind="failed_deployment"} > 300
        labels:
          severity: critical
        annotations:
          summary: "The new version of {{ $labels.namespace }}/{{ $labels.job_name }} fails, or does not turn healthy"
          next: >-
            The job may be half updated. Go back to the last good
            version{{ if eq $labels.scheduler "nomad" }} with `nomad job revert`{{ else if eq $labels.scheduler "kubernetes" }}
            with `kubectl rollout undo -n {{ $labels.namespace }} deployment/{{ $labels.job_name }}`{{ end }}, then read
            the logs and events of the new one.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyStuckPending
        expr: tasktally:job_problem_age{kind="blocked", reason!="oom"} > 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} has a node but does not start ({{ $labels.reason }})"
          next: >-
            Read its last
            event{{ if eq $labels.scheduler "nomad" }} in `nomad alloc status`{{ else if eq $labels.scheduler "kubernetes" }}
            in `kubectl describe pod`{{ end }}. As the reason
            says, look for {{ if eq $labels.scheduler "kubernetes" }}ImagePullBackOff, a
            missing ConfigMap, Secret or volume, or an init container{{ else }}a template's missing
            key, a secret, a slow download or a prestart task{{ end }} that does not end.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyUnplaced
        expr: tasktally:job_problem_age{kind="unplaced"} > 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} cannot be placed ({{ $labels.reason }})"
          next: >-
            Add capacity, ask for less, or mend the constraint that rules out the
            nodes.{{ if eq $labels.scheduler "nomad" }} The details are under "Placement Failure" in
            `nomad job status -namespace {{ $labels.namespace }}
            {{ reReplaceAll `[^\w./:@-]` `\$0` $labels.job_name }}`.{{ else if eq $labels.scheduler "kubernetes" }}
            The details are in
            `kubectl get events -n {{ $labels.namespace }} --field-selector reason=FailedScheduling`.{{ end }}
            `tasktally status` says how long it has waited.
          page: *page

      - alert: TasktallyBelowStrength
        expr: tasktally:job_problem_age{kind="below_strength"} > 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} runs fewer copies than it asks for"
          next: >-
            Nothing is crashing, stuck or waiting for room. Look for a copy that ended and was not
            replaced{{ if eq $labels.scheduler "nomad" }}, and try
            `nomad job eval -force-reschedule -namespace {{ $labels.namespace }}
            {{ reReplaceAll `[^\w./:@-]` `\$0` $labels.job_name }}`{{ else if eq $labels.scheduler "kubernetes" }},
            and for a quota or a webhook that refuses new pods in
            `kubectl get events -n {{ $labels.namespace }} --field-selector reason=FailedCreate`{{ end }}.
            `tasktally status` shows what else is wrong.
          page: *page

      - alert: TasktallyJobFailed
        expr: tasktally:job_problem_age{kind="failed", reason!="oom"} > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} has failures that no retry has made good ({{ $labels.reason }})"
          next: >-
            Read the logs and events of the copy that failed. Then run the job again, or stop it.
            If it recurs, its latest run may be fine while too many others fail.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyLateCron
        expr: tasktally:job_problem_age{kind="missed_runs"} > 300
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} has missed a scheduled run"
          next: >-
            Read the logs of a run that failed, or stop one that hangs. Then run it
            again{{ if eq $labels.scheduler "nomad" }} with
            `nomad job periodic force -namespace {{ $labels.namespace }}
            {{ reReplaceAll `[^\w./:@-]` `\$0` $labels.job_name }}`{{ else if eq $labels.scheduler "kubernetes" }}
            with `kubectl create job -n {{ $labels.namespace }} --from=cronjob/{{ $labels.job_name }} {{ $labels.job_name }}-again`{{ end }}.
            `tasktally status` shows what else is wrong.
          page: *page

      - alert: TasktallyBadNode
        expr: tasktally:node_problem_age{kind="bad_node"} > 120
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} fails jobs that do well elsewhere"
          next: >-
            tasktally's log names the jobs. Drain the
            node{{ if eq $labels.scheduler "nomad" }} with
            `nomad node drain -enable {{ $labels.node_id }}`{{ else if eq $labels.scheduler "kubernetes" }}
            with `kubectl drain --ignore-daemonsets {{ $labels.node }}`{{ end }}, then check its disk, runtime,
            programs and network.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyUnhealthyNode
        expr: tasktally:node_problem_age{kind="unhealthy"} > 120
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} reports a fault of its own"
          next: >-
            It is up, but its runtime, disk, memory or kernel is not
            well.{{ if eq $labels.scheduler "nomad" }} Read its drivers and events in
            `nomad node status -verbose {{ $labels.node_id }}`.{{ else if eq $labels.scheduler "kubernetes" }}
            Read its conditions in `kubectl describe node {{ $labels.node }}`.{{ end }}
            Mend that, or drain it.
            `tasktally status` names the fault.
          page: *page

      - alert: TasktallyNodeDown
        expr: tasktally:node_problem_age{kind="node_down"} > 120
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} is down, or keeps going down"
          next: >-
            Bring the machine or its agent back. If it comes and goes, look at its network and load;
            this resolves once it has been steady.{{ if eq $labels.scheduler "nomad" }} If it is gone
            for good, run `nomad node eligibility -disable {{ $labels.node_id }}`.{{ else if eq $labels.scheduler "kubernetes" }}
            If it is gone for good, run `kubectl delete node {{ $labels.node }}`.{{ end }}
            `tasktally status` shows what else is wrong.
          page: *page

      - alert: TasktallyBadDomain
        expr: tasktally:domain_problem_age{kind="bad_domain"} > 60
        labels:
          severity: critical
        annotations:
          summary: >-
            The nodes whose {{ $labels.domain }} is {{ $labels.domain_value }} fail jobs that do
            well elsewhere
          next: >-
            tasktally's log names the jobs. If that is a version, stop its rollout and go back. If it
            is a place, look for what the nodes share, such as a switch or a mirror. See that the
            rest have room before you drain them.
            `tasktally status` says where to look.
          page: *page

      - alert: TasktallyDomainDown
        expr: tasktally:domain_problem_age{kind="node_down"} > 60
        labels:
          severity: critical
        annotations:
          summary: "The nodes whose {{ $labels.domain }} is {{ $labels.domain_value }} are all down"
          next: >-
            Look at the power, network or upgrade that they share, and see that the rest have room.
            `tasktally status` shows what else is wrong.
          page: *page

      - alert: TasktallySharedCause
        expr: tasktally:cluster_problem_age{kind="shared_cause"} > 120
        labels:
          severity: critical
        annotations:
          summary: >-
            Several jobs {{ if eq $labels.cause "onset" }}began to fail together{{ else }}wait for the same
            {{ $labels.cause }}{{ if ne $labels.cause_value "none" }}: {{ $labels.cause_value }}{{ end }}{{ end }}
          next: >-
            No node is to blame, and these jobs send no alerts of their own.
            {{ if eq $labels.cause "onset" }}Look for what they all depend on, such as a database or DNS,
            and for what changed just before.{{ else if eq $labels.cause "capacity" }}Add nodes, or stop
            work that can wait.{{ else }}See that it is there, that the nodes reach it, and that their
            credentials hold.{{ end }}
            `tasktally status` lists the jobs.
          page: *page

      # One cluster must not hide the silence of another. `absent` is for a tasktally never scraped.
      - alert: TasktallySilent
        expr: >-
          max by (cluster, region) (last_over_time(tasktally_self_leader{copy_role="main"}[1d]))
          unless on (cluster, region) tasktally_self_leader{copy_role="main"} == 1
          or absent(last_over_time(tasktally_self_leader{copy_role="main"}[1d]))
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            No copy of tasktally is counting{{ with or $labels.cluster $labels.region }} in {{ . }}{{ end }},
            so its other alerts can neither fire nor resolve
          next: >-
            See that it runs and is scraped. If it is, no copy can take the lock, as when Nomad is
            down or the token has expired, and the log says why.
            Meanwhile, `tasktally status` can read the scheduler by itself.

      # Copies that are all blind also lose the lock, and TasktallySilent is then the one alert.
      - alert: TasktallyBlind
        expr: >-
          min without (instance, pod, controller_revision_hash, pod_template_hash, node, copy, copy_role)
          (tasktally_self_connected{copy_role="main"}) < 1
          and on (cluster, region, scheduler)
          (tasktally_self_connected and on (cluster, instance) tasktally_self_leader{copy_role="main"} == 1)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A copy of tasktally cannot read {{ $labels.scheduler }}"
          next: >-
            Read its log, then run `tasktally check` with the same settings. Look for an expired
            token or certificate, or a cluster with no leader.
            With a working token, `tasktally status` can read the scheduler meanwhile.
          page: |-
            {{- $same := printf "copy_role='main', cluster=%q, region=%q, scheduler=%q" $labels.cluster $labels.region $labels.scheduler -}}
            {{- range printf "topk(1, tasktally_self_connected{%s} < 1)" $same | query -}}
              http://{{ .Labels.instance }}/
            {{- end -}}
