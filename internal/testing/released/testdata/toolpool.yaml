# Every tool has a side effect: a line in the file "ledger", which says whose worker ran it.
tools:
  pay:
    description: Pay for an item.
    command: [sh, -c, 'echo "$VERSION paid $ITEM" | tee -a ledger']
    env: {VERSION: "${VERSION}", ITEM: "{{item}}"}

  refund:
    description: Refund an item, once someone approves.
    command: [sh, -c, 'echo "$VERSION refunded $ITEM" | tee -a ledger']
    env: {VERSION: "${VERSION}", ITEM: "{{item}}"}
    approval: true

  wait:
    description: Wait until there is a file named "proceed".
    command: [sh, -c, 'echo "$VERSION waits" >> ledger; until [ -e proceed ]; do sleep 0.05; done; echo over']
    env: {VERSION: "${VERSION}"}
    timeout: 5m
