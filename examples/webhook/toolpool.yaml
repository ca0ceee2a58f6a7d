# A job that ends by webhook. In this folder:
#
#   orchestrator serve &
#   orchestrator call render '{"scene": "sunset"}'
tools:
  render:
    description: Render a scene. It takes a while.
    callback: true
    deadline: 24h
    command: [sh, render.sh, "{{scene}}", "http://127.0.0.1:8080/v1/callbacks/{{call.callback}}"]
