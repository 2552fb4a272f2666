prefix: fine
cases:
- id: statefulset-with-headless-service
  ask: is coordinator ok in $NS? its service has no cluster ip
  steps:
  - apply: {apiVersion: v1, kind: Service, metadata: {name: coordinator}, spec: {clusterIP: None, selector: {app: coordinator}, ports: [{port: 80, targetPort: peer}]}}
  - workload:
      kind: StatefulSet
      name: coordinator
      spec: {replicas: 2, serviceName: coordinator}
      container: {ports: [{name: peer, containerPort: 8080}]}
  - kubectl: rollout status statefulset/coordinator
  - kubectl: create pdb coordinator --selector=app=coordinator --max-unavailable=1
  shows: coordinator +N/A +1 +1
  facts: []
  healthy: true
- id: daemonset-slow-to-warm-up
  ask: saw probe warnings on flow-agent, anything to worry about
  steps:
  - workload:
      kind: DaemonSet
      name: flow-agent
      run: sleep 8; echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp
      container: {readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 3}}
      pod: {nodeSelector: {kubernetes.io/os: linux}, tolerations: [{operator: Exists}]}
  shows: daemonset.apps/flow-agent +1 +1 +1
  facts: []
  healthy: true
- id: job-succeeded-on-retry
  ask: did tax-export go through in $NS? i see an Error pod
  steps:
  - workload:
      kind: Job
      name: tax-export
      run: '[ -f /state/$POD_JOB ] || { touch /state/$POD_JOB; echo "ERROR upstream busy, try again"; exit 1; }; echo "exported 310 rows"'
      spec: {backoffLimit: 3}
      container:
        env: [{name: POD_JOB, valueFrom: {fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}}}]
        volumeMounts: [{name: state, mountPath: /state}]
      pod: {volumes: [{name: state, hostPath: {path: /run/state-$NS, type: DirectoryOrCreate}}]}
  shows: (?s)(?=.*0/1 +Error)(?=.*tax-export +Complete)
  facts: []
  healthy: true
- id: native-sidecar-and-init-containers
  ask: MEDIA-PROXY in $NS has an init container that never exits, is it broken
  steps:
  - workload:
      name: media-proxy
      pod:
        initContainers:
        - {name: prepare, image: "registry.test/app:v1", command: [sh, -c, "echo 'no cache found, creating one'"]}
        - {name: log-tail, image: "registry.test/app:v1", restartPolicy: Always, command: [sh, -c, "echo tailing; exec sleep 99999"]}
  - service: {name: media-proxy}
  shows: (?s)(?=.*2/2 +Running)(?=.*deployment.apps/media-proxy +1/1)
  facts: []
  healthy: true
- id: harmless-error-words
  ask: health check on error-pages in $NS pls
  steps:
  - workload:
      name: error-pages
      run: |
        echo 'INFO loaded templates: error-404.html error-500.html connection-refused.html'
        echo 'INFO panic recovery middleware enabled, fail_on_error=false, timeout=30s'
        echo '{"level":"info","msg":"self-test passed","errors":0,"failed":0,"error":null}'
        echo 'GET /api/errors?level=fatal 200 3ms'
        echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp
  - service: {name: error-pages}
  shows: deployment.apps/error-pages +1/1
  facts: []
  healthy: true
- id: broken-unrelated-neighbour
  ask: is glossary healthy? ns $NS
  steps:
  - workload: {name: glossary}
  - service: {name: glossary}
  - workload: {name: hackday-demo, run: 'echo "FATAL demo licence expired"; exit 1'}
  shows: (?s)(?=.*BackOff)(?=.*deployment.apps/glossary +1/1)
  facts: []
  healthy: true
- id: cronjob-ran-fine
  ask: prune-tokens has no running pods in $NS, is the cron working?
  steps:
  - workload:
      kind: CronJob
      name: prune-tokens
      run: echo "pruned 18 expired tokens, 0 failures"
      spec: {schedule: "*/10 * * * *", concurrencyPolicy: Forbid, startingDeadlineSeconds: 660}
  - kubectl: patch cronjob prune-tokens --subresource=status --type=merge -p '{"status":{"lastScheduleTime":"2024-01-01T00:00:00Z"}}'
  shows: job.batch/prune-tokens-\d+ +Complete
  facts: []
  healthy: true
- id: recovered-by-rollback
  ask: we rolled back sitemap in $NS, all good now?
  steps:
  - workload:
      name: sitemap
      container: {envFrom: [{configMapRef: {name: sitemap-overrides, optional: true}}]}
  - service: {name: sitemap}
  - kubectl: rollout status deployment/sitemap
  - kubectl: set image deployment/sitemap app=registry.test/app:v7
  - kubectl: wait --for=jsonpath={.status.replicas}=2 deployment/sitemap --timeout=60s
  - kubectl: wait --for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff pod -l app=sitemap --field-selector=status.phase=Pending --timeout=120s
  - kubectl: rollout undo deployment/sitemap
  - kubectl: rollout status deployment/sitemap
  shows: \ANAME.*\npod/sitemap\S+ +1/1 +Running.*\n\n
  facts: []
  healthy: true
