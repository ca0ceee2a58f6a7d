# The tools that this folder's workers serve. Try them:
#   orchestrator call calculator '{"expression": "15*8"}'
#   orchestrator call word_count '{"path": "toolpool.yaml"}'

# For hints in an editor, copy toolpool's docs/toolpool.schema.json to this folder, and drop one # here:
## yaml-language-server: $schema=toolpool.schema.json

builtins: [calculator, current_time]

tools:
  # Any program can be a tool. What it prints is the result.
  word_count:
    description: Count the words in a text file.
    parameters:
      type: object
      properties:
        path: {type: string, description: The file to count.}
      required: [path]
    command: [wc, -w, --, "{{path}}"] # no shell; the arguments also arrive as JSON on stdin
    effect: read_only # safe to run again; leave this out if the tool changes anything
    timeout: 30s
    # cache: 5m # without Redis, only for as long as one process lives
    # approval: true

# For `orchestrator run "PROMPT"`. Put OPENAI_API_KEY in the environment, or in .env.
agent:
  model: openai:gpt-6-luna # or anthropic:NAME, ollama:NAME, script:FILE
  system: You are a concise assistant.
  read_results: true # the model can read on in a result that was cut
  tool_search: {above: 40} # with more tools than that, the model searches for the ones it needs
  summarize: {after_tokens: 100000, keep: 20} # a summary stands in for the start of a long conversation
  background_after: 30s # the model works on while a slower call runs
