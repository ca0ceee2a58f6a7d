builtins: []
mcpServers:
  bench:
    command: python
    args: [-m, toolpool, serve, doubling]
    prefix: ""
    start_timeout: 3m
