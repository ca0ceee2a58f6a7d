# The workers' tools. KEDA scales them to zero, so a call must be able to wait for the first one.
builtins:
  calculator: {on_demand: true}
