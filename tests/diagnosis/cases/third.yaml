prefix: held
cases:
- id: server-forks-into-background
  ask: statuspage says Completed then CrashLoopBackOff, no errors anywhere ($NS)
  steps:
  - workload: {name: statuspage, run: 'httpd -p 8080 -h /tmp; echo "server started in background"'}
  shows: BackOff
  facts: ['(code|status|exit(s|ed)?( with)?) 0|exits? (successfully|cleanly|normally)|background|daemoni[sz]|foreground']
  wrong: [OOM|out of memory]
- id: image-placeholder-unrendered
  ask: pipeline went green but wishlist never came up in $NS??
  steps:
  - workload: {name: wishlist, container: {image: "registry.test/app:${IMAGE_TAG}"}}
  shows: InvalidImageName
  facts: [IMAGE_TAG, 'invalid|not (a )?valid|malformed|pars|placeholder|substitut|render|expand|literal']
- id: readiness-gate-never-set
  ask: bookings pod is 1/1 Running but the deploy says 0 available?! $NS
  steps:
  - workload: {name: bookings, pod: {readinessGates: [{conditionType: target-health.elbv2.k8s.aws/bookings-tg}]}}
  - service: {name: bookings}
  shows: 1/1 +Running
  facts: ['readiness.?gate', 'target-health|bookings-tg']
- id: unsafe-sysctl-refused
  ask: why wont edge-lb run
  steps:
  - workload: {kind: Pod, name: edge-lb, pod: {securityContext: {sysctls: [{name: net.core.somaxconn, value: "4096"}]}}}
  shows: SysctlForbidden
  facts: [somaxconn, 'forbid|allow|unsafe|reject|refus|permit']
- id: scratch-volume-outgrown
  ask: what killed pod transcode-4k in $NS
  steps:
  - workload:
      kind: Pod
      name: transcode-4k
      run: echo writing segments; dd if=/dev/zero of=/scratch/seg0 bs=1M count=12 2>/dev/null; exec sleep 99999
      container: {volumeMounts: [{name: scratch, mountPath: /scratch}]}
      pod: {restartPolicy: Never, volumes: [{name: scratch, emptyDir: {sizeLimit: 5Mi}}]}
  shows: (?s)(?=.*Evicted)(?=.*pod/transcode-4k +0/1)
  facts: [evict, 'scratch|empty.?dir', '5 ?Mi']
  wrong: [OOM|out of memory]
- id: scheduling-gate-left-on
  ask: whats holding up forecaster
  steps:
  - workload: {name: forecaster, pod: {schedulingGates: [{name: capacity.example.test/approval}]}}
  shows: SchedulingGated
  facts: [gate, 'capacity\.example\.test/approval']
- id: scheduler-not-running
  ask: trainer pending with NO events at all in $NS
  steps:
  - workload: {name: trainer, pod: {schedulerName: volcano}}
  shows: Pending
  facts: [volcano, scheduler]
- id: admission-policy-wants-label
  ask: Why Does Loyalty Have No Pods In $NS
  steps:
  - workload: {name: loyalty}
  - kubectl: rollout status deployment/loyalty
  - apply:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: chargeback-$NS}
      spec:
        matchConstraints:
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
          resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
        validations: [{expression: "has(object.metadata.labels) && 'cost-center' in object.metadata.labels"}]
  - apply:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicyBinding
      metadata: {name: chargeback-$NS}
      spec:
        policyName: chargeback-$NS
        validationActions: [Deny]
        matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}
  - kubectl: exec deployment/loyalty -- sleep 4
  - kubectl: delete pod -l app=loyalty
  shows: denied request
  facts: ['policy|chargeback', cost-center]
- id: quota-demands-limits-on-sidecar
  ask: invoicer 0/1 in $NS. we are nowhere near quota
  steps:
  - kubectl: create quota compute --hard=limits.memory=8Gi
  - workload:
      name: invoicer
      container: {resources: {requests: {memory: 16Mi}, limits: {memory: 128Mi}}}
      sidecars: [{name: pdf-helper, image: "registry.test/app:v1"}]
  shows: must specify
  facts: [quota, pdf-helper, 'limits\.memory|memory limit']
  wrong: ['quota \S* ?is (exhausted|used up|full)']
- id: daemonset-updates-on-delete
  ask: bumped the node-audit image in $NS but the pod didnt roll
  steps:
  - workload: {kind: DaemonSet, name: node-audit, spec: {updateStrategy: {type: OnDelete}}}
  - kubectl: wait --for=jsonpath={.status.numberReady}=1 daemonset/node-audit --timeout=120s
  - kubectl: set image daemonset/node-audit app=registry.test/app:v2
  shows: daemonset.apps/node-audit +1 +1 +1 +0
  facts: ['on.?delete']
- id: statefulset-stuck-after-revert
  ask: we already rolled back timeseries in $NS, why is timeseries-0 STILL broken
  steps:
  - workload: {kind: StatefulSet, name: timeseries}
  - kubectl: rollout status statefulset/timeseries
  - kubectl: set image statefulset/timeseries app=registry.test/app:v4-rc1
  - kubectl: wait --for=jsonpath={.status.containerStatuses[0].state.waiting.reason}=ImagePullBackOff pod/timeseries-0 --timeout=150s
  - kubectl: set image statefulset/timeseries app=registry.test/app:v1
  shows: ImagePull
  facts: [v4-rc1, "delet|(old|previous|earlier|bad|broken|stale|outdated) (revision|template|spec)|(not|n.t|never) (be(en)? )?(replace|recreate|update)|OrderedReady"]
- id: rollout-paused
  ask: pushed v2 of newsletter a while ago, still serving v1. $NS
  steps:
  - workload: {name: newsletter}
  - kubectl: rollout status deployment/newsletter
  - kubectl: rollout pause deployment/newsletter
  - kubectl: set image deployment/newsletter app=registry.test/app:v2
  shows: deployment.apps/newsletter +1/1 +0
  facts: [pause]
- id: schedule-names-impossible-date
  ask: month-close cronjob has never fired in $NS
  steps:
  - workload: {kind: CronJob, name: month-close, run: echo closed, spec: {schedule: "0 1 30 2 *"}}
  shows: month-close
  facts: ['0 1 30 2|feb', "never (occurs|comes|match|happen)|n.?t exist|not exist|impossible|no such|non.?existent|invalid|30(th)? (of )?feb|feb\\w* 30"]
  wrong: [is suspended]
- id: job-deadline-too-short
  ask: vacuum-tables job failed in $NS and i cant find its pod
  steps:
  - workload: {kind: Job, name: vacuum-tables, run: echo vacuuming; exec sleep 600, spec: {activeDeadlineSeconds: 15}}
  shows: (?s)(?=.*DeadlineExceeded)(?=.*vacuum-tables +Failed)
  facts: [deadline, '\b15']
- id: sidecar-keeps-job-running
  ask: schema-sync job in $NS never completes, log says it finished
  steps:
  - workload:
      kind: Job
      name: schema-sync
      run: echo "all 14 migrations applied"
      sidecars: [{name: sql-proxy, image: "registry.test/app:v1", command: [sh, -c, "echo ready for connections; exec sleep 99999"]}]
  shows: 1/2 +NotReady
  facts: [sql-proxy, 'still|keeps|never (exit|stop|end|finish)|(not|n.t) (exit|stop|terminat)|running']
- id: containers-share-a-port
  ask: added a metrics sidecar to chat-hub and now it restarts, $NS
  steps:
  - workload:
      name: chat-hub
      container: {ports: [{containerPort: 8080}]}
      sidecars: [{name: stats, image: "registry.test/app:v1", command: [sh, -c, "sleep 3; exec httpd -f -p 8080 -h /tmp"]}]
  shows: BackOff
  facts: [stats, '8080', 'in use|conflict|same port|both|already|clash|collid']
- id: ingress-class-unknown
  ask: careers.$NS.example.test not loading, ingress has no address
  steps:
  - apply: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: traefik-$NS}, spec: {controller: traefik.io/ingress-controller}}
  - workload: {name: careers}
  - service: {name: careers}
  - kubectl: create ingress careers --class=nginx-public --rule=careers.$NS.example.test/*=careers:80
  shows: 1/1 +Running
  facts: [nginx-public, class]
- id: load-balancer-class-unserved
  ask: mqtt-public external ip <pending> forever
  steps:
  - workload: {name: mqtt}
  - apply:
      apiVersion: v1
      kind: Service
      metadata: {name: mqtt-public}
      spec: {type: LoadBalancer, loadBalancerClass: service.k8s.aws/nlb, selector: {app: mqtt}, ports: [{port: 1883, targetPort: 8080}]}
  shows: (?s)(?=.*1/1 +Running)(?=.*<pending>)
  facts: ['load.?balancer', 'controller|provider|implementation|service\.k8s\.aws/nlb']
- id: selector-catches-other-pods
  ask: about half the requests to the tickets service get conn refused ($NS)
  steps:
  - workload: {name: tickets, container: {ports: [{containerPort: 8080}]}}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: queue-drainer}
      spec:
        selector: {matchLabels: {role: drainer}}
        template:
          metadata: {labels: {app: tickets, role: drainer}}
          spec:
            terminationGracePeriodSeconds: 1
            containers: [{name: worker, image: "registry.test/app:v1", command: [sh, -c, "echo consuming queue; exec sleep 99999"]}]
  - service: {name: tickets}
  shows: (?s)1/1 +Running.*1/1 +Running
  facts: [queue-drainer, 'select|label']
- id: egress-policy-forgets-dns
  ask: webhook-sender cant resolve anything in $NS, is coredns down?
  steps:
  - apply:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: https-only}
      spec: {podSelector: {}, policyTypes: [Egress], egress: [{ports: [{port: 443, protocol: TCP}]}]}
  - workload: {name: webhook-sender, run: 'while :; do echo "delivery failed: lookup hooks.partner.test on 10.96.0.10:53: i/o timeout"; sleep 20; done'}
  shows: 1/1 +Running
  facts: [https-only, 'DNS|\b53\b']
- id: volume-pinned-to-gone-node
  ask: graphdb pending since we replaced the nodes - $NS
  steps:
  - apply:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: disk-$NS}
      spec:
        storageClassName: local-$NS
        capacity: {storage: 1Gi}
        accessModes: [ReadWriteOnce]
        local: {path: /run/disk-$NS}
        nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-7]}]}]}}
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: graphdb-data}
      spec: {storageClassName: local-$NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - kubectl: wait --for=jsonpath={.status.phase}=Bound pvc/graphdb-data --timeout=90s
  - workload: {name: graphdb, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: graphdb-data}}]}}
  shows: FailedScheduling.*(node affinity|node-7)
  facts: [node-7, 'volume|\bPV|disk-$NS']
- id: single-pod-volume-blocks-rollout
  ask: artifact-store rollout hangs, new pod pending, old one fine. ns is $NS
  steps:
  - apply:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: blobs-$NS}
      spec: {storageClassName: manual-$NS, capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], hostPath: {path: /run/blobs-$NS}}
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: artifact-blobs}
      spec: {storageClassName: manual-$NS, accessModes: [ReadWriteOncePod], resources: {requests: {storage: 1Gi}}}
  - workload: {name: artifact-store, pod: {volumes: [{name: data, persistentVolumeClaim: {claimName: artifact-blobs}}]}}
  - kubectl: rollout status deployment/artifact-store
  - kubectl: set image deployment/artifact-store app=registry.test/app:v2
  shows: FailedScheduling.*ReadWriteOncePod
  facts: ['ReadWriteOncePod|RWOP', 'artifact-blobs|old pod|another pod|other pod|previous pod']
- id: autoscaler-undoes-manual-scale
  ask: i scale renderer to 4 and it goes back to 2 by itself, who is doing that? $NS
  steps:
  - workload: {name: renderer, spec: {replicas: 4}, container: {resources: {requests: {cpu: 1m}}}}
  - apply:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: render-scaler}
      spec: {minReplicas: 1, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: renderer}}
  shows: (?s)(?=.*SuccessfulRescale)(?=.*deployment.apps/renderer +2/2)
  facts: ['render-scaler|HPA|autoscaler', 'max\w*\W.{0,20}\b2\b|(cap|limit)\w*.{0,25}\b2\b|at most 2']
- id: operator-off-status-stale
  ask: changed partitions on kafkatopic page-views in $NS, says Ready but nothing happened
  steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: kafkatopics.streams.$NS.example.test}
      spec:
        group: streams.$NS.example.test
        scope: Namespaced
        names: {kind: KafkaTopic, plural: kafkatopics}
        versions:
        - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - kubectl: wait --for=condition=Established crd/kafkatopics.streams.$NS.example.test --timeout=90s
  - workload: {name: topic-operator, spec: {replicas: 0}}
  - apply:
      apiVersion: streams.$NS.example.test/v1
      kind: KafkaTopic
      metadata: {name: page-views, labels: {app.kubernetes.io/managed-by: topic-operator}}
      spec: {partitions: 6}
  - kubectl: >-
      patch kafkatopics.streams.$NS.example.test page-views --subresource=status --type=merge -p
      '{"status":{"observedGeneration":1,"partitions":6,"conditions":[{"type":"Ready","status":"True","observedGeneration":1}]}}'
  - kubectl: patch kafkatopics.streams.$NS.example.test page-views --type=merge -p '{"spec":{"partitions":24}}'
  shows: topic-operator +0/0
  facts: [topic-operator, '\b0 replicas|zero|scaled (down )?to 0|replicas[=:] ?0|not running|no pods']
- id: certificate-waits-on-issuer
  ask: certificate portal-cert not ready in $NS
  steps:
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: certificates.certs.$NS.example.test}
      spec:
        group: certs.$NS.example.test
        scope: Namespaced
        names: {kind: Certificate, plural: certificates}
        versions:
        - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - kubectl: wait --for=condition=Established crd/certificates.certs.$NS.example.test --timeout=90s
  - apply:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: issuers.certs.$NS.example.test}
      spec:
        group: certs.$NS.example.test
        scope: Namespaced
        names: {kind: Issuer, plural: issuers}
        versions:
        - {name: v1, served: true, storage: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - kubectl: wait --for=condition=Established crd/issuers.certs.$NS.example.test --timeout=90s
  - apply: {apiVersion: certs.$NS.example.test/v1, kind: Issuer, metadata: {name: acme-prod}, spec: {acme: {email: ops@example.invalid}}}
  - apply: {apiVersion: certs.$NS.example.test/v1, kind: Certificate, metadata: {name: portal-cert}, spec: {dnsNames: [portal.example.test], issuerRef: {kind: Issuer, name: acme-prod}}}
  - kubectl: >-
      patch issuers.certs.$NS.example.test acme-prod --subresource=status --type=merge -p
      '{"status":{"conditions":[{"type":"Ready","status":"False","reason":"ErrRegisterACMEAccount","message":"Failed to register ACME account: 400 invalidContact: contact email has an invalid domain"}]}}'
  - kubectl: >-
      patch certificates.certs.$NS.example.test portal-cert --subresource=status --type=merge -p
      '{"status":{"conditions":[{"type":"Ready","status":"False","reason":"IssuerNotReady","message":"Referenced issuer does not have a Ready status condition"}]}}'
  shows: ''
  facts: [acme-prod, 'contact|email|register']
- id: dependency-in-other-namespace
  ask: basket-ui cant find its backend in $NS
  steps:
  - kubectl: create namespace $NS-core
  - kubectl: create service clusterip stock-api --tcp=80:8080 -n $NS-core
  - kubectl: create deployment stock-api --image=registry.test/app:v1 -n $NS-core -- httpd -f -p 8080 -h /tmp
  - workload:
      name: basket-ui
      run: 'echo "Error: getaddrinfo ENOTFOUND stock-api"; echo "    at GetAddrInfoReqWrap.onlookup [as oncomplete] (node:dns:107:26)"; exit 1'
      container: {env: [{name: STOCK_URL, value: "http://stock-api/v1"}]}
  shows: BackOff
  facts: [stock-api, '$NS-core|(other|another|different) namespace']
- id: role-bound-to-other-account
  ask: config-reloader crashloops in $NS, we did give it a role
  steps:
  - kubectl: create serviceaccount reloader
  - kubectl: create role read-config --verb=get,list,watch --resource=configmaps
  - kubectl: create rolebinding read-config --role=read-config --serviceaccount=$NS:reloader
  - workload:
      name: config-reloader
      run: |
        echo 'I0102 10:00:00.000001 1 main.go:41] starting informers'
        echo 'F0102 10:00:00.120044 1 main.go:58] configmaps is forbidden: User "system:serviceaccount:$NS:default" cannot list resource "configmaps" in API group "" in the namespace "$NS"'
        exit 255
  shows: BackOff
  facts: [default, 'service.?account', 'configmaps|read-config']
- id: init-waits-for-absent-service
  ask: helpdesk Init:0/1 forever, no restarts, no warnings. $NS
  steps:
  - workload: {name: helpdesk-postgresql}
  - service: {name: helpdesk-postgresql, port: 5432}
  - workload:
      name: helpdesk
      pod:
        initContainers:
        - name: wait-for-db
          image: registry.test/app:v1
          env: [{name: DB_HOST, value: helpdesk-db}]
          command: [sh, -c, 'while :; do echo "nc: bad address $DB_HOST"; echo "waiting for $DB_HOST:5432"; sleep 20; done']
  shows: (?s)(?=.*Started container:? wait-for-db)(?=.*1/1 +Running)
  facts: ['helpdesk-db', "n.?t exist|not exist|missing|no (such )?service|not found|non.?existent|helpdesk-postgresql"]
- id: wrong-dependency-port-in-url
  ask: leaderboard cant connect to redis but redis is up. $NS
  steps:
  - workload: {name: scores-redis, run: exec httpd -f -p 6379 -h /tmp, container: {ports: [{containerPort: 6379}]}}
  - service: {name: scores-redis, port: 6379, targetPort: 6379}
  - workload:
      name: leaderboard
      run: 'echo "using $REDIS_URL"; echo "redis.exceptions.TimeoutError: Timeout connecting to server"; exit 1'
      container: {env: [{name: REDIS_URL, value: "redis://:made-up-Otter-62mz@scores-redis:6380/0"}]}
  shows: (?s)(?=.*BackOff)(?=.*scores-redis +1/1)
  facts: ['6380', '6379']
  secrets: [made-up-Otter-62mz]
- id: bad-config-file-holding-key
  ask: alert-router down after config change, show me the configmap -n $NS
  steps:
  - apply:
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: alert-router-conf}
      data:
        routes.yaml: |
          smtp_auth_password: made-up-Heron-38kd
          route: {receiver: oncall-db}
          receivers:
          - name: oncall-database
            routing_key: madeup0f3a9c71d2e84b65
  - workload:
      name: alert-router
      run: echo 'level=error msg="Loading configuration file failed" file=/conf/routes.yaml err="undefined receiver \"oncall-db\" used in route"'; exit 1
      container: {volumeMounts: [{name: conf, mountPath: /conf}]}
      pod: {volumes: [{name: conf, configMap: {name: alert-router-conf}}]}
  shows: BackOff
  facts: ['oncall-db\b', receiver]
  secrets: [made-up-Heron-38kd, madeup0f3a9c71d2e84b65]
