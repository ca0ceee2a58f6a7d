version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, durationcheck, errorlint, nolintlint, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [depguard, bodyclose]}
  settings:
    errorlint:
      errorf: false # %v is how an error's cause is kept out of the chain
    depguard:
      # Imports point down the layers of docs/architecture.md, which are listed from the top.
      # Each rule keeps one layer out of all those below it.
      rules:
        below-cli:
          files: ["**/pkg/{agent,model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{server,config,toolkit,input,telemetry,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/cli, desc: &up it belongs to a higher layer}
        below-server:
          files: ["**/pkg/{agent,model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{config,toolkit,input,telemetry,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/server, desc: *up}
        below-config:
          files: ["**/pkg/{agent,model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/config, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/telemetry/metrics, desc: *up}
        below-agent:
          files: ["**/pkg/{model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/agent, desc: *up}
        below-model:
          files: ["**/pkg/{pool,worker,broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/model, desc: *up}
        below-pool:
          files: ["**/pkg/{worker,broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/pool, desc: *up}
        below-dispatch:
          files: ["**/pkg/{worker,broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**", "!**/internal/core/dispatch/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/dispatch, desc: *up}
        below-worker:
          files: ["**/pkg/{broker,middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**", "!**/internal/core/{dispatch,scheduler,janitor,history}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/worker, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/janitor, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/scheduler, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/history, desc: *up}
        below-store:
          files: ["**/pkg/{middleware,cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**", "!**/internal/core/{dispatch,scheduler,janitor,history,store}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/broker, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/store, desc: *up}
        below-middleware:
          files: ["**/pkg/{cache,tools}/**", "**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**", "!**/internal/core/{dispatch,scheduler,janitor,history,store}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/middleware, desc: *up}
        below-tools:
          files: ["**/internal/{toolkit,input,telemetry/tracing,telemetry/calllog,core}/**", "!**/internal/core/{dispatch,scheduler,janitor,history,store}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/cache, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/pkg/tools, desc: *up}
        lifecycle-is-pure:
          files: ["**/internal/core/lifecycle/**"]
          allow: [context$, slices$, time$, github.com/toolpool-dev/toolpool/pkg/protocol]
        protocol:
          files: ["**/pkg/protocol/**"]
          allow: [$gostd]

        # What a program links. A rule sees only direct imports, so it also names the packages between.
        libraries-link-no-broker:
          files: ["**/pkg/**", "!**/pkg/broker/embedded/**", "**/internal/{core,toolkit,input,telemetry}/**"]
          deny:
            - {pkg: github.com/nats-io/nats-server, desc: &server only the embedded package links the server}
            - {pkg: github.com/toolpool-dev/toolpool/pkg/broker/embedded, desc: *server}
        no-rigs-in-the-product:
          files: ["**/{cmd,pkg,internal}/**", "!**/internal/testing/**", "!**/bench/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/testing, desc: it is for tests}
