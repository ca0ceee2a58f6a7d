builtins: [calculator]
tools:
  steps:
    description: Report progress, and wait for a gate file.
    command: [sh, -c, 'echo "{\"done\": 1, \"total\": 2, \"message\": \"half\"}" >> "$TOOLPOOL_REPORT"; until [ -e "$0" ]; do sleep 0.05; done; echo "$1"', "{{gate}}", "{{call.thread}}"]
  hand_over:
    description: Leave the call parked.
    callback: true
    command: [sh, -c, "true"]
mcpServers:
  client:
    command: python
    args: [-m, toolpool, serve, client_tools]
    prefix: ""
    start_timeout: 3m
    timeout: 3m
    concurrency: 256
    tools:
      pay: {approval: true}
