apiVersion: v2
name: tasktally
description: Exact counts of a cluster's starts and failures, and one page for each incident
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
