# Every kind of document, schedule, work and parallel form.
- {kind: Namespace, name: 财务, description: Another team, quotas: {jobs: 10, runs_per_minute: 500}}
- {kind: Node, name: erp, host: 127.0.0.1, port: 1, context: /erp, labels: {zone: a}, disabled: true}
- {kind: App, name: billing, nodes: [n1]}
- {kind: App, name: elsewhere, namespace: 财务, labels: {zone: a}, context: /books}
- kind: Calendar
  name: workdays
  weekdays: mon-fri
  exclude: [2027-01-01..2027-01-04]
  include: [2027-02-13]
  valid_until: 2099-12-31
- kind: Channel
  name: ops
  webhook: {url: "http://127.0.0.1:1/", format: feishu, signing_key: {secret: db}}
- kind: Channel
  name: mail
  email: {host: 127.0.0.1, port: 1, tls: none, from: tickd@example.com, to: [ops@example.com]}

- {name: pulse, schedule: {every: 1s}, catch_up: none, command: "true"}
- name: monthly
  schedule: {cron: "0 0 9 L * ?", dialect: quartz, timezone: Asia/Shanghai}
  paused: true
  data_offset: -1d
  command: "true"
- {name: once, schedule: {at: 2099-01-01}, standby: true, command: [/bin/true]}
- name: idle
  namespace: 财务
  app: elsewhere
  paused: true
  schedule: {delay: 1h, jitter: 1m, start: 2027-01-01, end: 2099-01-01}
  starting_deadline: 1h
  run_timeout: 2h
  concurrency: replace
  routing: sticky
  tasks:
    - {name: call, http: {url: "http://127.0.0.1:1/", body: "{}", accept: [2xx, 409]}, probe: {log_match: ok}}
    - name: boxed
      container: {image: busybox, args: [date], cpus: 0.5, memory: 64MiB, mounts: [{source: data, target: /data}]}
      probe: {http: "http://127.0.0.1:1/"}
    - {name: served, handler: settle, status: stopped}
    - {name: everywhere, broadcast: true, command: "true", status: uninstalled, user: nobody}
- name: workflow
  app: billing
  params: {region: eu}
  tasks:
    - {name: talk, command: "echo in the log; tickd state set cursor 42", probe: {command: "true"}}
    - {name: list, command: "seq 3 > $TICKD_ITEMS_FILE; head -c 6000 /dev/urandom | base64 > $TICKD_OUTPUT_FILE"}
    - name: load
      after: [talk]
      idempotent: true
      tasks:
        - {name: each, map: /list, parallelism: 2, command: "printf $TICKD_ITEM > $TICKD_OUTPUT_FILE"}
    - {name: mend, after: [load], when: failure, command: "true"}
- name: failing
  alerts:
    - {event: failed, channel: ops}
    - {event: overrun, channel: mail, after: 1h, count: 2, within: 1d}
  tasks:
    - {name: first, command: exit 3, retry: {attempts: 2, backoff: 10ms}}
    - {name: second, after: [first], command: "true"}
- {name: wide, shards: 101, command: "true"}
- {name: doomed, command: "true"}
- {name: late, command: echo $$ > late.pid; sh await late}
- name: booked
  schedule: {cron: "0 2 * * *", start: 2099-01-01, calendar: {name: workdays, by: data_date}}
  command: "true"

# These are left unfinished.
- {name: holder, mutex: ledger, lease: 1h, command: sh await never}
- {name: queued, mutex: ledger, concurrency: queue, command: "true"}
- {name: waiter, wait: {job: once}}
- {name: backing-off, command: "false", retry: {attempts: 2, backoff: 3000d}}
- {name: unreported, lease: 1h, command: "sh await alone; printf 'ended alone' > $TICKD_OUTPUT_FILE"}
- name: shuffled
  tasks:
    - {name: produce, command: "printf 'kept on disk' > $TICKD_PARTITIONS_OUT/key"}
    - name: merge
      shuffle: {from: produce, shards: 1, balance: hash}
      labels: {disk: ssd}
      command: cat $TICKD_PARTITIONS_IN/key/* > $TICKD_OUTPUT_FILE
