apiVersion: v2
name: firstfive
description: A Slack bot that names the root cause of a Kubernetes incident and offers the fix as a diff.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
