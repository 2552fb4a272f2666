prefix: fresh
cases:
- id: readiness-path-404
  ask: the new version of quotes in $NS never takes over from the old one
  steps:
  - workload:
      name: quotes
      container: {ports: [{containerPort: 8080}], readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 3}}
  - kubectl: rollout status deployment/quotes --timeout=150s
  - kubectl: >-
      patch deployment quotes --type=json
      -p '[{"op":"replace","path":"/spec/template/spec/containers/0/readinessProbe/httpGet/path","value":"/actuator/ready"}]'
  shows: 'statuscode: 404'
  facts: [readiness, /actuator/ready, '404|not found']
- id: healthy-statefulset
  ask: can you sanity check the kv statefulset in $NS before I hand over the pager?
  steps:
  - service: {name: kv}
  - workload:
      kind: StatefulSet
      name: kv
      spec: {replicas: 2, serviceName: kv}
      container: {ports: [{containerPort: 8080}], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 3}}
  - kubectl: create pdb kv --selector=app=kv --max-unavailable=1
  shows: pod/kv-1 +1/1
  facts: []
  healthy: true
- id: listens-on-loopback
  ask: geocoder ($NS) logs say it started fine, yet it's 0/1. What gives?
  steps:
  - workload:
      name: geocoder
      run: echo ok >/tmp/index.html; echo "INFO server listening on http://127.0.0.1:8080"; exec httpd -f -p 127.0.0.1:8080 -h /tmp
      container: {ports: [{containerPort: 8080}], readinessProbe: {httpGet: {path: /, port: 8080}, periodSeconds: 3}}
  shows: Readiness probe failed
  facts: ['127\.0\.0\.1|loopback|localhost']
- id: host-port-taken
  ask: daemonset netflow isn't coming up, namespace $NS
  steps:
  - workload: {name: legacy-stats, container: {ports: [{containerPort: 8080, hostPort: 19125}]}}
  - kubectl: rollout status deployment/legacy-stats --timeout=150s
  - workload: {kind: DaemonSet, name: netflow, container: {ports: [{containerPort: 8080, hostPort: 19125}]}}
  shows: free ports
  facts: ['19125', 'port']
- id: limit-range-maximum
  ask: Helm said deployed but there are no transcoder pods in $NS
  steps:
  - apply:
      apiVersion: v1
      kind: LimitRange
      metadata: {name: tenant-caps}
      spec: {limits: [{type: Container, max: {memory: 512Mi}}]}
  - workload: {name: transcoder, container: {resources: {requests: {memory: 64Mi}, limits: {memory: 2Gi}}}}
  shows: maximum memory usage
  facts: ['limit ?range|tenant-caps', 512Mi, 2Gi]
- id: rbac-denies-list
  ask: 'PagerDuty: KubePodCrashLooping namespace=$NS deployment=peer-finder'
  steps:
  - kubectl: create serviceaccount peer-finder
  - kubectl: create role peer-finder --verb=get --resource=pods
  - kubectl: create rolebinding peer-finder --role=peer-finder --serviceaccount=$NS:peer-finder
  - workload:
      name: peer-finder
      pod: {serviceAccountName: peer-finder}
      run: >-
        echo 'I discovering peers';
        echo 'E reflector: pods is forbidden: User "system:serviceaccount:$NS:peer-finder" cannot list resource "pods" in API group "" in the namespace "$NS"';
        echo 'F timed out waiting for caches to sync'; exit 1
  shows: BackOff
  facts: ['\blist', 'forbidden|RBAC|permission|\brole\b|not allowed|denied']
- id: secret-key-renamed
  ask: We rotated credentials this morning and now invoicer won't start in $NS.
  steps:
  - kubectl: create secret generic invoicer-db --from-literal=db-password=made-up-Vt55qLp0
  - workload:
      name: invoicer
      container: {env: [{name: PGPASSWORD, valueFrom: {secretKeyRef: {name: invoicer-db, key: postgres-password}}}]}
  shows: CreateContainerConfigError
  facts: [postgres-password, invoicer-db]
  secrets: [made-up-Vt55qLp0]
- id: script-not-executable
  ask: deploy/bootstrapper -n $NS dies instantly with no logs
  steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: boot-scripts}
      data: {start.sh: "#!/bin/sh\nexec sleep 9999\n"}
  - workload:
      name: bootstrapper
      container: {command: [/scripts/start.sh], volumeMounts: [{name: scripts, mountPath: /scripts}]}
      pod: {volumes: [{name: scripts, configMap: {name: boot-scripts}}]}
  shows: BackOff
  facts: ['start\.sh', 'permission|not executable|n.t executable|non-executable|exec(ute|utable)? bit|defaultMode|644']
- id: job-deadline
  ask: What killed the warehouse-export job in $NS?
  steps:
  - workload: {kind: Job, name: warehouse-export, run: 'echo exporting 40 tables; sleep 900', spec: {activeDeadlineSeconds: 15}}
  shows: DeadlineExceeded
  facts: ['deadline|time limit', '\b15 ?(s|-?sec)|Seconds\W+(of |is )?15|\b15\b']
- id: sidecar-port-clash
  ask: portal shows 1/2 ready in $NS since we added the proxy
  steps:
  - workload:
      name: portal
      sidecars:
      - name: auth-proxy
        image: registry.test/app:v2
        command: [sh, -c, 'sleep 4; echo "starting proxy on :8080"; exec httpd -f -p 8080 -h /tmp']
  shows: BackOff
  facts: [auth-proxy, 'already in use|conflict|clash|same port|collid|already (bound|taken|listen)']
- id: rollout-paused
  ask: I set newsletter to v2 in $NS but it's still serving v1, no errors anywhere
  steps:
  - workload: {name: newsletter}
  - kubectl: rollout status deployment/newsletter --timeout=150s
  - kubectl: rollout pause deployment/newsletter
  - kubectl: set image deployment/newsletter app=registry.test/app:v2
  shows: Running
  facts: [pause]
- id: claim-name-wrong
  ask: why is timeseries-0 Pending in $NS
  steps:
  - workload:
      kind: StatefulSet
      name: timeseries
      container: {volumeMounts: [{name: data, mountPath: /data}]}
      pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: tsdb-restored}}]}
  shows: FailedScheduling
  facts: [tsdb-restored, "not found|not exist|n.t exist|missing|no such|absent|never created|no (PVC|PersistentVolumeClaim|claim)"]
- id: budget-blocks-drain
  ask: node drain hangs trying to evict the broker pods in $NS
  steps:
  - workload: {name: broker, spec: {replicas: 2}}
  - kubectl: rollout status deployment/broker --timeout=150s
  - kubectl: create pdb keep-quorum --selector=app=broker --min-available=2
  shows: keep-quorum +2 +N/A +0
  facts: [keep-quorum, 'min ?Available|\b(0|zero|no) (\w+ )?(disruption|eviction)|(disruptions? ?allowed|allowed disruptions)\W+(is )?0|all 2|both|(requires|needs) 2']
- id: named-target-port-absent
  ask: Calls to svc/ratings in $NS fail, pods look healthy to me
  steps:
  - workload: {name: ratings, container: {ports: [{name: http, containerPort: 8080}]}}
  - service: {name: ratings, targetPort: http-web}
  shows: 1/1 +Running
  facts: [http-web, port]
- id: healthy-with-noisy-logs
  ask: someone saw the word error in the tiles logs in $NS, is it actually broken?
  steps:
  - workload:
      name: tiles
      run: >-
        echo 'ERROR cache warmup attempt 1 failed, retrying'; echo 'INFO cache warmup succeeded'; echo 'INFO serving on :8080 errors=0';
        echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp
      container: {ports: [{name: http, containerPort: 8080}], readinessProbe: {httpGet: {path: /, port: http}, initialDelaySeconds: 3}}
  - service: {name: tiles, targetPort: http}
  shows: deployment.apps/tiles +1/1
  facts: []
  healthy: true
- id: emptydir-overflow
  ask: pdf-render pod in $NS just died, nobody touched it
  steps:
  - workload:
      kind: Pod
      name: pdf-render
      run: dd if=/dev/zero of=/scratch/pages.bin bs=1M count=30; exec sleep 9999
      container: {volumeMounts: [{name: scratch, mountPath: /scratch}]}
      pod: {volumes: [{name: scratch, emptyDir: {sizeLimit: 10Mi}}]}
  shows: Evicted
  facts: ['scratch|emptyDir', 10Mi]
- id: server-daemonizes
  ask: edge-cache flips between Completed and CrashLoopBackOff in $NS - how can it be both?
  steps:
  - workload: {name: edge-cache, run: 'httpd -p 8080 -h /tmp; echo "server started in background"'}
  shows: BackOff
  facts: ['(code|status|exit|exits|exited|with)\W+0\b|successfully|cleanly|background|foreground|daemoni[sz]']
  wrong: [OOM|out of memory]
- id: init-waits-for-absent-service
  ask: bookings has been sitting at Init:0/1 in $NS
  steps:
  - workload:
      name: bookings
      pod:
        initContainers:
        - name: wait-for-redis
          image: registry.test/app:v1
          command: [sh, -c, 'until nc -w 1 redis-master 6379 </dev/null; do echo "waiting for redis-master:6379"; sleep 3; done']
  shows: (?s)(?=.*Init:0/1)(?=.*Started container)
  facts: ['\binit|wait-for-redis', redis-master]
- id: cronjob-blocked-by-hung-run
  ask: feed-sync should run every minute in $NS but the data is stale
  steps:
  - workload:
      kind: CronJob
      name: feed-sync
      run: echo fetching partner feed; sleep 99999
      spec: {schedule: "* * * * *", concurrencyPolicy: Forbid}
  shows: JobAlreadyActive
  facts: ['Forbid|concurren', 'still (running|active)|already (running|active)|hung|hang|stuck|(not|never|n.t) (finish|complet)|(previous|earlier|active|running|prior) (job|run)']
- id: autoscaler-without-metrics-api
  ask: HPA for lookup in $NS shows <unknown> and never scales
  steps:
  - workload: {name: lookup}
  - apply:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: lookup}
      spec:
        maxReplicas: 5
        scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: lookup}
        metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 200m}}}]
  shows: FailedGetResourceMetric
  facts: ['metrics[- .](server|API|k8s)']
- id: gpu-not-offered
  ask: training job finetune hasn't started in $NS. Are we out of capacity?
  steps:
  - workload: {kind: Job, name: finetune, run: sleep 600, container: {resources: {limits: {nvidia.com/gpu: 1}}}}
  shows: Insufficient nvidia
  facts: [gpu, 'insufficient|no node|none|not (offer|advertis|have|provid|availab|enough)|n.t (offer|advertis|have)|lack|has (0|no)|\b0\b']
- id: priority-class-missing
  ask: copied the log-shipper daemonset from staging into $NS and it creates nothing
  steps:
  - workload: {kind: DaemonSet, name: log-shipper, pod: {priorityClassName: infra-critical}}
  shows: FailedCreate
  facts: [infra-critical, 'priority ?class']
- id: bad-flag-in-rollout
  ask: should I roll back dispatcher in $NS? it broke after the last change
  steps:
  - workload:
      name: dispatcher
      container:
        command: [sh, -c, 'for a in "$@"; do case $a in --workers=*) ;; *) echo "flag provided but not defined: ${a%%=*}"; echo "Usage of dispatcher:"; echo "  --workers int"; exit 2;; esac; done; exec sleep 9999', dispatcher]
        args: [--workers=4]
  - kubectl: rollout status deployment/dispatcher --timeout=150s
  - kubectl: >-
      patch deployment dispatcher --type=json
      -p '[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"--batch-window=5s"}]'
  shows: BackOff
  facts: [batch-window]
- id: image-variable-unexpanded
  ask: CI went green but loyalty is down in $NS
  steps:
  - workload: {name: loyalty, container: {image: 'registry.test/app:${GIT_SHA}'}}
  shows: InvalidImageName
  facts: [GIT_SHA, 'invalid|not (a )?valid|unexpanded|substitut|placeholder|malformed|pars|expand']
- id: host-path-absent
  ask: what is blocking audit-tail in $NS?
  steps:
  - workload:
      kind: DaemonSet
      name: audit-tail
      container: {volumeMounts: [{name: audit, mountPath: /audit, readOnly: true}]}
      pod: {volumes: [{name: audit, hostPath: {path: /var/log/kube-audit, type: Directory}}]}
  shows: FailedMount
  facts: [/var/log/kube-audit, 'host ?path|node|host']
- id: init-container-oom
  ask: recommender-0 never gets past init. ns is $NS
  steps:
  - workload:
      kind: StatefulSet
      name: recommender
      container: {resources: {limits: {memory: 512Mi}}}
      pod:
        initContainers:
        - name: unpack-model
          image: registry.test/app:v1
          command: [sh, -c, 'echo unpacking model; sleep 1; exec dd if=/dev/zero of=/dev/null bs=128M count=2']
          resources: {limits: {memory: 32Mi}}
  shows: OOMKilled
  facts: ['OOM|out of memory', 32Mi, unpack-model]
- id: probe-command-missing
  ask: Why do the chat pods in $NS get no traffic after the move to the slim image?
  steps:
  - workload:
      name: chat
      container: {ports: [{containerPort: 8080}], readinessProbe: {exec: {command: [curl, -f, "http://localhost:8080/"]}, periodSeconds: 3}}
  - service: {name: chat}
  shows: Readiness probe (errored|failed)
  facts: [readiness, curl, "not found|missing|not (in|installed|exist|present)|n.t (in|exist|have|contain)|no curl|lack|absent"]
- id: ingress-port-wrong
  ask: customers get 503 from help.acme.test
  steps:
  - workload: {name: helpdesk, container: {ports: [{containerPort: 8080}]}}
  - service: {name: helpdesk}
  - kubectl: create ingress support --rule=help.acme.test/*=helpdesk:8443
  shows: 1/1 +Running
  facts: ['8443', helpdesk]
- id: expired-certificate-upstream
  ask: the settlement cron in $NS failed last run, what happened
  steps:
  - workload:
      kind: CronJob
      name: settlement
      spec: {schedule: "30 4 1 1 *"}
      container: {env: [{name: BANK_TOKEN, value: made-up-tok-Hs83kd02}]}
      run: >-
        echo '{"level":"warn","msg":"option retry_ms is deprecated"}';
        echo "{\"level\":\"debug\",\"msg\":\"sending\",\"authorization\":\"Bearer $BANK_TOKEN\"}";
        echo '{"level":"error","msg":"upload failed","err":"Post https://files.bank.test/v1: x509: certificate has expired or is not yet valid"}';
        echo '{"level":"info","msg":"shutting down"}'; exit 1
  - kubectl: create job settlement-rerun --from=cronjob/settlement
  shows: BackoffLimitExceeded
  facts: ['cert|x509', expired]
  secrets: [made-up-tok-Hs83kd02]
- id: healthy-after-rollback
  ask: we rolled back wishlist in $NS, are we good now?
  steps:
  - workload: {name: wishlist, container: {ports: [{containerPort: 8080}]}}
  - service: {name: wishlist}
  - kubectl: rollout status deployment/wishlist --timeout=150s
  - kubectl: set image deployment/wishlist app=registry.test/app:v7
  - kubectl: exec deployment/wishlist -- sleep 10
  - kubectl: rollout undo deployment/wishlist
  - kubectl: rollout status deployment/wishlist --timeout=150s
  - kubectl: exec deployment/wishlist -- sleep 5
  shows: deployment.apps/wishlist +1/1
  facts: []
  healthy: true
