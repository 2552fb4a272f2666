# The requests and their labels are model-written and model-labelled.
routing:
  diagnostics:
    - why is checkout stuck?
    - cart keeps restarting, any idea
    - orders 500s since about ten minutes ago
    - is catalog healthy
    - what do the logs of the importer say right before it dies
    - the nightly export never finished, why
    - web can't talk to sessions
    - latency on search doubled, what's going on
    - pods for billing are pending
    - did the last deploy of api actually go out?
    - which of the worker pods is using the most memory
    - how fast are we burning the checkout error budget
    - payments refuses connections though its pods look fine
    - what changed in ledger between the last two revisions
    - anything odd in the events for shop?
    - why does the ingress give 503 on /api
  operator:
    - give checkout a couple more replicas
    - can you put cart back on the previous version
    - bounce the orders pods for me
    - double the memory limit on cart
    - switch api to the 2.4.1 image
    - we need node-3 emptied for maintenance
    - stop scheduling anything new on node-2
    - do we have room for twenty more worker pods
    - which certificates run out this month
    - any critical CVEs in what we're running?
    - turn the nightly backup back on
    - run the reconcile cronjob right now
    - let the storefront autoscaler go up to 12
    - set LOG_LEVEL to debug on orders for a bit
    - is any node under memory pressure
    - fix the payments service selector
  knowledge:
    - is there a runbook for database failover
    - how do we normally rotate the queue credentials
    - has cart been OOM-killed before?
    - what did we do last time checkout couldn't pull its image
    - what's the procedure for a region evacuation
    - who do the docs say to page for payments
    - anything documented about replaying dead letters
    - have we seen this error in an earlier incident
    - what does the playbook say about restoring from backup
    - what are our steps for a stuck migration
    - when did search last have an outage like this
    - is it written down anywhere how to warm the cache
    - what's our policy on rolling back on a Friday
    - find the doc on scaling the brokers
    - how was the last DNS incident fixed
  summariser:
    - can you write this incident up for me
    - I need a handover for the next on-call
    - draft the post-mortem from this thread
    - sum up what happened here for my manager
    - give me a timeline of this incident
    - tl;dr of this thread please
    - put together a note for the status review
    - recap what we found and what we changed
    - turn this into an incident report
    - catch me up on this thread, I just joined
    - write down the cause and the follow-ups
    - make a summary I can paste in the ticket
    - document this outage
    - prepare the retro notes for this one

# Asked about the demo's broken shop. `tools` must be called in this order, with others allowed between;
# `never` must not be; the answer, with the titles of its proposals, must match every one of `facts`.
conversations:
  - ask: which image tags has checkout used, revision by revision?
    tools: [rollout]
    never: [propose_.*]
    facts: [v9]
  - ask: what port does catalog say it is listening on, according to its log?
    tools: [logs]
    never: [propose_.*]
    facts: ['8080']
  - ask: why is cart restarting?
    most_tools: 0
    facts: [memory|OOM|limit|roll]
  - ask: give catalog two more replicas than it has now
    tools: [propose_scale]
    facts: [catalog to 4]
  - ask: keep the new cart revision but raise its memory limit to 300Mi
    tools: [propose_resources]
    never: [propose_rollback]
    facts: [300Mi]
  - ask: don't restart orders, just tell me which variable it is missing
    never: [propose_.*]
    facts: [QUEUE_NAME]
  - ask: what does the runbook say about failing over the ledger database?
    tools: [search_knowledge]
    facts: [promote|standby]
  - ask: is there a runbook for renewing the office coffee contract?
    tools: [search_knowledge]
    facts: [nothing is documented]

runbook: |
  # Ledger database failover

  Stop the writers first. Then promote the standby, and point the ledger Service at it.
