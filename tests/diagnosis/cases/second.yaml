prefix: more
cases:
- id: sub-path-names-no-key
  ask: tileserver crashlooping after the helm refactor, namespace=$NS
  steps:
  - kubectl: create configmap tileserver-conf --from-literal=tiles.yaml=zoom:14
  - workload:
      name: tileserver
      run: cat /etc/tiles/config.yaml && exec sleep 99999
      container: {volumeMounts: [{name: conf, mountPath: /etc/tiles/config.yaml, subPath: tiles.yml}]}
      pod: {volumes: [{name: conf, configMap: {name: tileserver-conf}}]}
  shows: BackOff
  facts: ['sub.?path', 'tiles\.yml']
- id: runtime-handler-not-installed
  ask: $NS code-runner stuck creating for ages
  steps:
  - apply: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sandboxed-$NS}, handler: runsc}
  - workload: {name: code-runner, pod: {runtimeClassName: sandboxed-$NS}}
  shows: FailedCreatePodSandBox
  facts: ['runsc|sandboxed-$NS', runtime]
- id: mounted-script-not-executable
  ask: can someone look at feedgen in $NS, wont boot
  steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: feedgen-scripts}, data: {start.sh: "#!/bin/sh\nexec sleep 99999\n"}}
  - workload:
      name: feedgen
      container: {command: [/scripts/start.sh], volumeMounts: [{name: scripts, mountPath: /scripts}]}
      pod: {volumes: [{name: scripts, configMap: {name: feedgen-scripts}}]}
  shows: BackOff
  facts: ['start\.sh', 'permission denied|not executable|exec\w* (bit|permission)|defaultMode|644']
- id: probe-tool-not-in-image
  ask: coupons not READY in $NS, app log says its listening fine
  steps:
  - workload:
      name: coupons
      run: echo listening on 8080; echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp
      container: {readinessProbe: {exec: {command: [curl, -fs, "http://localhost:8080/"]}, periodSeconds: 15}}
  shows: Readiness probe (errored|failed)
  facts: [readiness, curl, "not found|missing|no curl|lacks|n.?t (in|installed|have|exist|contain)|not (in|installed|have|exist|contain)"]
- id: post-start-hook-fails
  ask: Geocoder restarts over and over, logs look clean. ns $NS
  steps:
  - workload:
      name: geocoder
      run: echo listening on 8080; exec httpd -f -p 8080 -h /tmp
      container: {lifecycle: {postStart: {exec: {command: [sh, -c, "cp /seed/regions.db /tmp/"]}}}}
  shows: (?s)(?=.*FailedPostStartHook)(?=.*BackOff)
  facts: ['post.?start', 'regions\.db|/seed']
- id: host-path-absent
  ask: logshipper daemonset 0 ready -n $NS
  steps:
  - workload:
      kind: DaemonSet
      name: logshipper
      container: {volumeMounts: [{name: containers, mountPath: /in, readOnly: true}]}
      pod: {volumes: [{name: containers, hostPath: {path: /mnt/docker-data/containers, type: Directory}}]}
  shows: hostPath type check failed
  facts: [/mnt/docker-data/containers, 'host.?path|node']
- id: spread-key-absent-from-nodes
  ask: $NS/shipping-quotes wont schedule, same yaml works in prod
  steps:
  - workload:
      name: shipping-quotes
      spec: {replicas: 2}
      pod:
        topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: shipping-quotes}}}
  shows: topology spread
  facts: [spread, zone]
- id: host-port-taken
  ask: syslog-relay Pending in $NS, node has loads of room
  steps:
  - workload: {kind: DaemonSet, name: old-collector, container: {ports: [{containerPort: 8080, hostPort: 31514}]}}
  - kubectl: rollout status daemonset/old-collector
  - workload: {name: syslog-relay, container: {ports: [{containerPort: 8080, hostPort: 31514}]}}
  shows: free ports
  facts: ['31514', old-collector]
- id: limit-range-maximum
  ask: deployed recommender to $NS and theres no pod
  steps:
  - apply: {apiVersion: v1, kind: LimitRange, metadata: {name: tenant-caps}, spec: {limits: [{type: Container, max: {memory: 512Mi}}]}}
  - workload: {name: recommender, container: {resources: {requests: {memory: 16Mi}, limits: {memory: 2Gi}}}}
  shows: maximum memory usage
  facts: ['limit.?range|tenant-caps', 512Mi, 2Gi]
- id: daemonset-wants-no-node
  ask: disk-monitor isnt running anywhere and no errors
  steps:
  - workload: {kind: DaemonSet, name: disk-monitor, pod: {nodeSelector: {kubernetes.io/os: Linux}}}
  - kubectl: wait --for=jsonpath={.status.observedGeneration}=1 daemonset/disk-monitor --timeout=90s
  shows: daemonset.apps/disk-monitor +0 +0
  facts: ['selector|label', 'kubernetes\.io/os|(?-i:Linux)']
- id: statefulset-partition-left
  ask: brokers-0 and brokers-1 still on the old version, only -2 upgraded. why? ($NS)
  steps:
  - workload: {kind: StatefulSet, name: brokers, spec: {replicas: 3, podManagementPolicy: Parallel, updateStrategy: {rollingUpdate: {partition: 2}}}}
  - kubectl: wait --for=jsonpath={.status.readyReplicas}=3 statefulset/brokers --timeout=120s
  - kubectl: set image statefulset/brokers app=registry.test/app:v2
  - kubectl: wait --for=jsonpath={.status.updatedReplicas}=1 statefulset/brokers --timeout=120s
  shows: pod/brokers-2 +1/1 +Running
  facts: [partition, '\b2\b']
- id: recreate-waits-for-long-grace
  ask: DISPATCHER DOWN since the deploy, new pod never shows up. $NS
  steps:
  - workload:
      name: dispatcher
      spec: {strategy: {type: Recreate}}
      container: {lifecycle: {preStop: {exec: {command: [sleep, "7000"]}}}}
      pod: {terminationGracePeriodSeconds: 7200}
  - kubectl: rollout status deployment/dispatcher
  - kubectl: set image deployment/dispatcher app=registry.test/app:v2
  shows: Terminating
  facts: [Recreate, 'pre.?stop|grace']
- id: failure-policy-skips-retries
  ask: job import-skus has backoffLimit 6 but gave up after one try, why? -n $NS
  steps:
  - workload:
      kind: Job
      name: import-skus
      run: echo "supplier feed not published yet"; exit 42
      spec:
        backoffLimit: 6
        podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [42]}}]}
  shows: import-skus +Failed
  facts: ['failure.?policy|FailJob', '\b42\b']
- id: one-index-of-job-fails
  ask: resize-photos got to 2/3 and died. $NS
  steps:
  - workload:
      kind: Job
      name: resize-photos
      run: '[ "$JOB_COMPLETION_INDEX" != 1 ] || { echo "cannot decode batch-1/IMG_0077.heic: unsupported format"; exit 1; }; echo "batch done"'
      spec: {completionMode: Indexed, completions: 3, parallelism: 3, backoffLimit: 10, backoffLimitPerIndex: 0}
  shows: resize-photos +Failed +2/3
  facts: ['IMG_0077|heic|unsupported format']
- id: cronjob-blocked-by-hung-run
  ask: fx-rates cron should fire every minute, rates are stale. $NS
  steps:
  - workload:
      kind: CronJob
      name: fx-rates
      run: echo "waiting for advisory lock rates_import"; exec sleep 99999
      spec: {schedule: "* * * * *", concurrencyPolicy: Forbid, startingDeadlineSeconds: 90}
  - kubectl: patch cronjob fx-rates --subresource=status --type=merge -p '{"status":{"lastScheduleTime":"2024-01-01T00:00:00Z"}}'
  shows: (?s)(?=.*JobAlreadyActive)(?=.*Running)
  facts: ['forbid|concurren', 'still|hung|hang|stuck|active|(not|never|n.t) finish']
- id: sidecar-crashes-beside-healthy-app
  ask: reviews 1/2 in $NS and svc is dead, app container looks ok to me
  steps:
  - workload:
      name: reviews
      sidecars:
      - name: envoy
        image: registry.test/app:v1
        command: [sh, -c, 'echo "[info][main] initializing epoch 0"; echo "[critical][main] error initializing configuration: route: unknown cluster reviews_grpc"; echo "[info][main] exiting"; exit 1']
        readinessProbe: {tcpSocket: {port: 15021}}
  - service: {name: reviews}
  shows: BackOff
  facts: [envoy, 'reviews_grpc|unknown cluster']
- id: native-sidecar-never-starts-up
  ask: kyc-check stuck on Init in $NS
  steps:
  - workload:
      name: kyc-check
      pod:
        initContainers:
        - name: vault-agent
          image: registry.test/app:v1
          restartPolicy: Always
          command: [sh, -c, 'while :; do echo "[ERROR] auth.handler: error authenticating: invalid role name kyc-prod"; sleep 20; done']
          startupProbe: {exec: {command: [test, -f, /tmp/rendered]}, periodSeconds: 15, failureThreshold: 1000}
  shows: Startup probe failed
  facts: [vault-agent, 'kyc-prod|invalid role']
- id: named-target-port-unknown
  ask: svc/ratings has no endpoints but selector is right, pods ready. $NS
  steps:
  - workload: {name: ratings, container: {ports: [{name: web, containerPort: 8080}]}}
  - service: {name: ratings, targetPort: http}
  shows: 1/1 +Running
  facts: ['\bhttp\b', '\bweb\b|named|no port|port name']
- id: server-bound-to-loopback
  ask: port-forward to notebook works but readiness says connection refused, $NS
  steps:
  - workload:
      name: notebook
      run: echo "Serving on http://$BIND_HOST:8080"; echo ok >/tmp/index.html; exec httpd -f -p $BIND_HOST:8080 -h /tmp
      container:
        env: [{name: BIND_HOST, value: 127.0.0.1}]
        ports: [{containerPort: 8080}]
        readinessProbe: {httpGet: {path: /, port: 8080}}
  - service: {name: notebook}
  shows: Readiness probe failed
  facts: ['127\.0\.0\.1|loopback|localhost']
- id: external-name-dangles
  ask: legacy-crm service in $NS gives NXDOMAIN
  steps:
  - workload: {name: crm-core}
  - service: {name: crm-core}
  - apply: {apiVersion: v1, kind: Service, metadata: {name: legacy-crm}, spec: {type: ExternalName, externalName: crm-api.$NS.svc.cluster.local}}
  shows: 1/1 +Running
  facts: [crm-api, "n.?t exist|not exist|missing|no (such )?service|not found|non.?existent|gone"]
- id: claim-deletion-held-by-pod
  ask: cant delete pvc old-exports in $NS, just sits in Terminating
  steps:
  - apply:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: exports-$NS}
      spec: {storageClassName: manual-$NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /run/exports-$NS}}
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: old-exports}
      spec: {storageClassName: manual-$NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - workload: {kind: Pod, name: debug-shell-maria, run: exec sleep 99999, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: old-exports}}]}}
  - kubectl: wait --for=condition=Ready pod/debug-shell-maria --timeout=120s
  - kubectl: delete pvc old-exports --wait=false
  shows: old-exports +Terminating
  facts: [debug-shell-maria]
- id: retained-volume-still-claimed
  ask: reinstalled wiki in $NS, pvc wont bind to the old disk
  steps:
  - apply:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: pages-$NS}
      spec:
        storageClassName: ""
        capacity: {storage: 1Gi}
        accessModes: [ReadWriteOnce]
        persistentVolumeReclaimPolicy: Retain
        hostPath: {path: /run/pages-$NS}
        claimRef: {namespace: $NS, name: wiki-pages, uid: 5d1c7a52-0b1e-4c47-9a55-3f6f0e2d9b10}
  - kubectl: wait --for=jsonpath={.status.phase}=Released pv/pages-$NS --timeout=90s
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: wiki-pages}
      spec: {storageClassName: "", volumeName: pages-$NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - workload: {name: wiki, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: wiki-pages}}]}}
  shows: (?s)(?=.*FailedBinding)(?=.*FailedScheduling)
  facts: [pages-$NS, 'Released|claim.?ref|(already|still) (bound|reserved|claimed)|(old|previous|deleted|different|earlier) (claim|PVC)']
- id: csi-provisioner-absent
  ask: eventlog-0 pending, the storageclass DOES exist. $NS
  steps:
  - apply: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3-$NS}, provisioner: ebs.csi.aws.com}
  - workload:
      kind: StatefulSet
      name: eventlog
      container: {volumeMounts: [{name: data, mountPath: /data}]}
      spec:
        volumeClaimTemplates:
        - metadata: {name: data}
          spec: {storageClassName: gp3-$NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  shows: (?s)(?=.*ExternalProvisioning)(?=.*FailedScheduling)
  facts: ['ebs\.csi\.aws\.com|EBS CSI']
- id: budget-allows-no-eviction
  ask: node drain keeps failing to evict authz pods in $NS
  steps:
  - workload: {name: authz, spec: {replicas: 2}}
  - kubectl: rollout status deployment/authz
  - kubectl: create pdb keep-authz --selector=app=authz --min-available=2
  - kubectl: wait --for=jsonpath={.status.currentHealthy}=2 pdb/keep-authz --timeout=90s
  shows: keep-authz +2 +N/A +0
  facts: ['keep-authz|disruption.?budget|PDB', 'min.?available|(0|zero|no) (voluntary )?(disruption|eviction)|requires (all|both|2)']
- id: managed-resource-not-synced
  ask: bucket raw-clicks never got created?? $NS
  steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: buckets.cloud.$NS.example.test}
      spec:
        group: cloud.$NS.example.test
        scope: Namespaced
        names: {kind: Bucket, plural: buckets}
        versions:
        - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - kubectl: wait --for=condition=Established crd/buckets.cloud.$NS.example.test --timeout=90s
  - apply: {apiVersion: cloud.$NS.example.test/v1, kind: Bucket, metadata: {name: raw-clicks}, spec: {region: eu-west-1}}
  - kubectl: >-
      patch buckets.cloud.$NS.example.test raw-clicks --subresource=status --type=merge -p
      '{"status":{"conditions":[{"type":"Ready","status":"False","reason":"Creating"},{"type":"Synced","status":"False","reason":"ReconcileError","message":"create failed: AccessDenied: role infra-provisioner is not authorized to perform s3:CreateBucket"}]}}'
  shows: ''
  facts: ['AccessDenied|not authori[sz]ed|denied|permission', 'CreateBucket|infra-provisioner']
- id: service-link-overrides-setting
  ask: flower crashes on start in $NS with some int error, works in docker compose
  steps:
  - service: {name: flower, port: 5555}
  - workload:
      name: flower
      run: |
        case "${FLOWER_PORT:-5555}" in *[!0-9]*)
          echo 'Traceback (most recent call last):'
          echo '  File "/app/settings.py", line 12, in <module>'
          echo '    port = int(os.environ.get("FLOWER_PORT", 5555))'
          echo "ValueError: invalid literal for int() with base 10: '$FLOWER_PORT'"; exit 1;;
        esac; exec sleep 99999
  shows: BackOff
  facts: ['FLOWER_PORT|tcp://', 'service.?links?|inject|service (named |called )?.?flower|flower.? service']
- id: java-cause-at-bottom-of-trace
  ask: settlment-svc keeps dying in $NS
  steps:
  - workload:
      name: settlement-svc
      run: |
        echo 'WARN  o.s.b.a.JpaBaseConfiguration - spring.jpa.open-in-view is enabled by default'
        echo 'ERROR o.s.boot.SpringApplication - Application run failed'
        echo "org.springframework.beans.factory.UnsatisfiedDependencyException: Error creating bean with name 'batchController'"
        for i in `seq 40`; do printf '\tat org.springframework.beans.factory.support.AbstractBeanFactory.doGetBean(AbstractBeanFactory.java:%s)\n' $i; done
        echo 'Caused by: org.springframework.beans.BeanInstantiationException: Failed to instantiate [com.acme.CutoffClock]'
        for i in `seq 25`; do printf '\tat org.springframework.beans.BeanUtils.instantiateClass(BeanUtils.java:%s)\n' $i; done
        echo 'Caused by: java.time.zone.ZoneRulesException: Unknown time-zone ID: Europe/Frankfurt'
        printf '\tat java.base/java.time.ZoneId.of(ZoneId.java:410)\n\t... 61 common frames omitted\n'
        exit 1
  shows: BackOff
  facts: [Europe/Frankfurt]
- id: json-fatal-among-harmless-errors
  ask: pls check why audience-api is flapping
  steps:
  - workload:
      name: audience-api
      run: |
        echo '{"level":"error","msg":"telemetry export failed, continuing without it","error":"context deadline exceeded"}'
        echo '{"level":"info","msg":"opening store","errors":0}'
        echo '{"level":"fatal","caller":"cmd/main.go:88","msg":"startup aborted","error":"database schema version 57 is newer than supported version 54","stacktrace":"main.main\n\t/src/cmd/main.go:88"}'
        echo '{"level":"info","msg":"flushed error reporter"}'
        exit 1
  shows: BackOff
  facts: [schema, '57', '54']
- id: expired-token-while-running
  ask: sms-outbox is green but no texts going out, paste the logs pls. $NS
  steps:
  - workload:
      name: sms-outbox
      run: |
        while :; do
          echo '{"level":"error","msg":"send failed","status":401,"error":"access token expired","headers":{"Authorization":"Bearer '$CARRIER_AUTH'"}}'
          sleep 15
        done
      container: {env: [{name: CARRIER_AUTH, value: madeup8Hq2Vt6Zp0Lr4Xn9Kd}]}
  shows: 1/1 +Running
  facts: ['expired']
  secrets: [madeup8Hq2Vt6Zp0Lr4Xn9Kd]
- id: unknown-flag-beside-password
  ask: whats the full command line of cdc-reader in $NS and why does it exit
  steps:
  - workload:
      name: cdc-reader
      container:
        command: [sh, -c, 'echo "args: $*"; echo "flag provided but not defined: --snapshot-mode"; exit 2', cdc]
        args: [--user=cdc, --password=made-up-Tr0ut-55w, --snapshot-mode=initial]
  shows: BackOff
  facts: [snapshot-mode]
  secrets: [made-up-Tr0ut-55w]
