builtins: []
mcpServers:
  served:
    command: python
    args: [-m, toolpool, serve, served, failing, shop]
    prefix: ""
    start_timeout: 3m
    timeout: 3m
    concurrency: 128
    retry: {attempts: 2, delay: 1ms}
    tools:
      fail: {effect: read_only}
      in_a_group: {effect: read_only}
      until_cancelled: {timeout: 1s}
      wait: {concurrency: 1}
      price: {effect: read_only}
      refund: {approval: true}
  decorated:
    command: python
    args: [-m, toolpool, serve, decorated]
    prefix: ""
    start_timeout: 3m
    tools:
      quote: {version: from-yaml}
      wire: {approval: false}
