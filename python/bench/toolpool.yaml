builtins: []
mcpServers:
  bench:
    command: python
    args: [-m, toolpool, serve, naps]
    prefix: ""
    start_timeout: 3m
