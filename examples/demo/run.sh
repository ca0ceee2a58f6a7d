#!/bin/sh
# Runs a whole agent with no key and no server. Its arguments go to `orchestrator run`.
set -eu

demo=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
orchestrator=${ORCHESTRATOR:-$demo/../../bin/orchestrator}
if ! command -v "$orchestrator" >/dev/null; then
	echo "The orchestrator is not built: run \`make demo\`." >&2
	exit 2
fi
data=$(mktemp -d)
trap 'rm -rf "$data"' EXIT
trap 'exit 130' INT TERM

prompt="What do three teas and two mugs cost, with shipping?"
[ $# -gt 0 ] || cat <<TEXT
The model here is scripted (examples/demo/script.yaml). The broker, the worker and the tools are real.
Watch for calls that run in parallel, a retry (↻), an error that the model reads (✗), a cache hit,
and a slow call that goes to the background (⇢) while the model works on.

> $prompt

TEXT

# The empty --nats and --redis keep the demo off any servers that the environment names.
"$orchestrator" run "$prompt" --config "$demo/toolpool.yaml" --data-dir "$data" --nats '' --redis '' "$@"

[ $# -gt 0 ] || cat <<TEXT

To ask a real model the same:
  OPENAI_API_KEY=... sh examples/demo/run.sh --model openai:NAME
  sh examples/demo/run.sh --model ollama:qwen3
To start on tools of your own: bin/orchestrator init
TEXT
