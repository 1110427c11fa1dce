# The same alerts as ../datadog/monitors, for the default prefix and tags.
#
# tasktally decides whose fault an incident is, and sends one problem_age gauge for it, in seconds.
# So each rule says "this problem has lasted that long", and has no `for` timer to lose when the
# leading copy changes. The 3 minutes of max_over_time bridge that change, and are also how long an
# alert takes to resolve. A rack waits less than its nodes, and a node less than the jobs on it.
#
# `without (instance)` joins the two copies. Every other label, such as region or one from
# --meta-tag, stays on the alert for routing.
#
# The `page` annotation links to the alert's evidence on tasktally's own page.
# A Nomad job's name may hold any character, so the commands in `next` escape it for the shell.
groups:
  - name: tasktally-jobs
    rules:
      - alert: TasktallyCrashLoop
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="crash_loop", reason!="oom"}[3m])) > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} keeps failing ({{ $labels.reason }})"
          next: >-
            No node is to blame. If the reason is exit, signal or health, read the task's logs.
            If not, it may have left none, so read its events{{ if eq $labels.scheduler "nomad" }}:
            `nomad job status -namespace {{ $labels.namespace }}
            {{ reReplaceAll `[^\w./:@-]` `\$0` $labels.job_name }}` lists
            allocations for `nomad alloc status`{{ else if eq $labels.scheduler "kubernetes" }}:
            `kubectl get pods -n {{ $labels.namespace }}` lists
            pods for `kubectl describe pod`{{ end }}.
            `tasktally status` names an allocation to look at.
          # The address is that of the copy which leads, and which sent a problem with these labels.
          # To link through a proxy, put its address in place of http://{{ .Labels.instance }}.
          page: &page |-
            {{- $same := "" -}}
            {{- range $key, $value := $labels }}{{ $same = printf "%s, %s=%q" $same $key $value }}{{ end -}}
            {{- $sent := printf "last_over_time({__name__=~'tasktally_.+_problem_age'%s}[3m])" $same -}}
            {{- range printf "topk(1, tasktally_self_leader == 1 and on (instance) %s)" $sent | query -}}
              http://{{ .Labels.instance }}/
              {{- if $labels.job_name -}}
                ?namespace={{ urlquery $labels.namespace }}&job={{ urlquery $labels.job_name }}
              {{- else if $labels.node -}}
                ?node={{ urlquery $labels.node }}
              {{- else if $labels.domain -}}
                ?domain_value={{ index $labels $labels.domain | urlquery }}
              {{- end -}}
            {{- end -}}

      # Without `kind`, a first kill and the crash loop that may follow are one alert.
      - alert: TasktallyOutOfMemory
        expr: >-
          max without (instance, kind)
          (max_over_time(tasktally_job_problem_age{reason="oom"}[3m])) > 150
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} runs out of memory"
          next: >-
            If its use of memory is level, raise the limit. If it climbs from each start, look for a
            leak in the latest release.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyFailedDeployment
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="failed_deployment"}[3m])) > 300
        labels:
          severity: critical
        annotations:
          summary: "The new version of {{ $labels.namespace }}/{{ $labels.job_name }} does not come up"
          next: >-
            The job may be half updated. Go back to the last good
            version{{ if eq $labels.scheduler "nomad" }} with `nomad job revert`{{ else if eq $labels.scheduler "kubernetes" }}
            with `kubectl rollout undo -n {{ $labels.namespace }} deployment/{{ $labels.job_name }}`{{ end }}, then read
            the logs and events of the new one.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyStuckPending
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="blocked"}[3m])) > 600
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} has a node but does not start ({{ $labels.reason }})"
          next: >-
            Read the waiting task's last
            event{{ if eq $labels.scheduler "nomad" }} in `nomad alloc status`{{ else if eq $labels.scheduler "kubernetes" }}
            in `kubectl describe pod`{{ end }}. As the reason
            says, look for {{ if eq $labels.scheduler "kubernetes" }}an image that cannot be pulled, a
            missing ConfigMap, Secret or volume, or an init container{{ else }}a template's missing
            key, a secret, a slow download or a prestart task{{ end }} that does not end.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyUnplaced
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="unplaced"}[3m])) > 600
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
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="below_strength"}[3m])) > 600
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
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="failed", reason!="oom"}[3m])) > 300
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.job_name }} has failed, and nothing has replaced it ({{ $labels.reason }})"
          next: >-
            Read the failed task's logs and events. Then run the job again, or stop it.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyLateCron
        expr: >-
          max without (instance)
          (max_over_time(tasktally_job_problem_age{kind="missed_runs"}[3m])) > 300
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

  - name: tasktally-nodes
    rules:
      - alert: TasktallyBadNode
        expr: >-
          max without (instance)
          (max_over_time(tasktally_node_problem_age{kind="bad_node"}[3m])) > 120
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} fails jobs that do well elsewhere"
          next: >-
            tasktally's log names the jobs. Drain the
            node{{ if eq $labels.scheduler "nomad" }} with
            `nomad node drain -enable {{ $labels.node_id }}`{{ else if eq $labels.scheduler "kubernetes" }}
            with `kubectl drain --ignore-daemonsets {{ $labels.node }}`{{ end }}, then check its disk, drivers,
            programs and network.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyNodeDown
        expr: >-
          max without (instance)
          (max_over_time(tasktally_node_problem_age{kind="node_down"}[3m])) > 120
        labels:
          severity: critical
        annotations:
          summary: "Node {{ $labels.node }} is down"
          next: >-
            Bring the machine or its agent back.{{ if eq $labels.scheduler "nomad" }} If it is gone
            for good, run `nomad node eligibility -disable {{ $labels.node_id }}`.{{ else if eq $labels.scheduler "kubernetes" }}
            If it is gone for good, run `kubectl delete node {{ $labels.node }}`.{{ end }}
            `tasktally status` shows what else is wrong.
          page: *page

      - alert: TasktallyBadDomain
        expr: >-
          max without (instance)
          (max_over_time(tasktally_domain_problem_age{kind="bad_domain"}[3m])) > 60
        labels:
          severity: critical
        annotations:
          summary: >-
            The nodes of {{ $labels.domain }} {{ index $labels $labels.domain }} fail jobs that do
            well elsewhere
          next: >-
            tasktally's log names the jobs. Look for what these nodes share, such as a switch, a
            mirror or an image, and see that the rest have room before you drain them.
            `tasktally status` names an allocation to look at.
          page: *page

      - alert: TasktallyDomainDown
        expr: >-
          max without (instance)
          (max_over_time(tasktally_domain_problem_age{kind="node_down"}[3m])) > 60
        labels:
          severity: critical
        annotations:
          summary: "Every node of {{ $labels.domain }} {{ index $labels $labels.domain }} is down"
          next: >-
            Look at the power and the network that they share, and see that the rest have room.
            `tasktally status` shows what else is wrong.
          page: *page

  # node="" leaves out the per-node usage copies, which count no transitions.
  - name: tasktally-self
    rules:
      # This must fire before the others run out of data, so that alertmanager.yml can hold back
      # their false all-clear.
      - alert: TasktallySilent
        expr: absent(tasktally_self_leader{node=""} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No copy of tasktally is counting, so its other alerts cannot fire
          next: >-
            See that it runs and is scraped. If it is, no copy can take the lock, as when Nomad is
            down or the token has expired, and the log says why.
            Meanwhile, `tasktally status` can read the scheduler by itself.

      # Copies that are all blind also lose the lock, and TasktallySilent is then the one alert.
      - alert: TasktallyBlind
        expr: >-
          min without (instance, copy) (tasktally_self_connected{node=""}) < 1
          and on () tasktally_self_leader{node=""} == 1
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
            {{- $same := printf "node='', scheduler=%q, region=%q" $labels.scheduler $labels.region -}}
            {{- range printf "topk(1, tasktally_self_connected{%s} < 1)" $same | query -}}
              http://{{ .Labels.instance }}/
            {{- end -}}
