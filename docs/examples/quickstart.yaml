# Three jobs to try tickd with:  tickd dev docs/examples/quickstart.yaml
# They write nothing outside .tickd/quickstart/.

name: disk-space
description: Fails when the disk that holds this folder is nearly full.
schedule: "*/10 * * * * *"
params: {limit: "98"}
command: |
  used=$(df -P . | awk 'NR == 2 { print $5 + 0 }')
  echo "the disk is $used% full (limit: $TICKD_PARAM_LIMIT%)"
  [ "$used" -le "$TICKD_PARAM_LIMIT" ]
---
name: counter
description: Keeps a count in the cluster, so it survives the loss of any node or replica.
schedule: {every: 5s}
command: |
  set -e
  count=$(tickd state get count --default 0)
  count=$((count + 1))
  tickd state set count "$count"
  echo "run number $count, on node $TICKD_NODE"
---
name: backup
description: Archives some files, proves that the archive restores them, and keeps the newest three.
schedule: {every: 15s}
routing: same_node
timeout: 1m
env: {FOLDER: .tickd/quickstart}
tasks:
  - name: collect
    command: |
      set -e
      mkdir -p "$FOLDER/files" "$FOLDER/backups"
      uname -a > "$FOLDER/files/system.txt"
      cat /proc/loadavg > "$FOLDER/files/load.txt"
  - name: archive
    after: [collect]
    retry: {attempts: 3, backoff: 1s}
    command: tar -cf "$FOLDER/backups/$TICKD_RUN_ID.tar" -C "$FOLDER" files
  - name: verify
    after: [archive]
    command: |
      set -e
      restored=$(mktemp -d "$FOLDER/restored.XXXXXX")
      trap 'rm -r "$restored"' EXIT
      tar -xf "$FOLDER/backups/$TICKD_RUN_ID.tar" -C "$restored"
      diff -r "$FOLDER/files" "$restored/files"
  - name: prune
    after: [verify]
    command: |
      set -e
      cd "$FOLDER/backups"
      ls -t | tail -n +4 | xargs rm -f
      echo "verified $FOLDER/backups/$TICKD_RUN_ID.tar"
