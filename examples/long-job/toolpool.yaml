# A job that goes on where it stopped. From this folder:
#
#   orchestrator call render '{"frames": "10"}'
tools:
  render:
    description: Render a number of frames.
    command: [sh, render.sh, "{{frames}}"]
    effect: idempotent   # only then may a try that was cut short be followed by another
    timeout: 1h          # for one try, so for the whole job
