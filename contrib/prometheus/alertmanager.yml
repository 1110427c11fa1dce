# An example for rules.yml. Any receiver that takes templates can use those of tasktally.tmpl.
templates:
  - tasktally.tmpl

route:
  receiver: on-call
  # Each alert is already a whole incident, so each gets its own notification.
  group_by: ["..."]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h

# When tasktally stops, its alerts run out of data and resolve, though nothing was mended. This holds
# back those all-clears. A node needs no such rule to silence its jobs, since tasktally does that.
inhibit_rules:
  - source_matchers: [alertname = TasktallySilent]
    target_matchers: [alertname =~ "Tasktally.+", alertname != TasktallySilent]
    equal: [region]

receivers:
  - name: on-call
    slack_configs:
      - api_url: https://chat.example.com/your-webhook
        send_resolved: true
        title: '{{ template "tasktally.title" . }}'
        fallback: '{{ template "tasktally.title" . }}'
        text: '{{ template "tasktally.text" . }}'
