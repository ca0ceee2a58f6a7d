# The demo's tools. Any program can be one: these are small shell scripts.
builtins: [calculator]

tools:
  price:
    description: Get the price of an item, in euros.
    parameters:
      type: object
      properties: {item: {type: string}}
      required: [item]
    command: [sh, price.sh, "{{item}}"]
    effect: read_only
    cache: 5m

  shipping:
    description: Get the cost of shipping an order, in euros.
    command: [sh, shipping.sh]
    effect: read_only
    retry: {attempts: 3, delay: 500ms}

agent:
  model: script:script.yaml
  system: You are a shop's assistant. Use the tools for every price and every sum.
  background_after: 2s
