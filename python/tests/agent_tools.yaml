builtins: []
mcpServers:
  agent_tools:
    command: python
    args: [-m, toolpool, serve, agent_tools]
    prefix: ""
    start_timeout: 3m
    timeout: 30s
