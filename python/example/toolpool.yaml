mcpServers:
  shop:
    command: python
    args: [-m, toolpool, serve, shop]
    prefix: ""            # keep the functions' own names
    effect: read_only     # so they may be retried; the default is side_effects
