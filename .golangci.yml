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
      # Imports point down the layers, which are listed from the top. Each rule keeps one layer
      # out of all those below it.
      rules:
        below-cli:
          files: ["**/pkg/{agent,model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{gateway,console,store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/cli, desc: &up it belongs to a higher layer}
            - {pkg: github.com/toolpool-dev/toolpool/internal/config, desc: *up}
        below-gateway:
          files: ["**/pkg/{agent,model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/server/api, desc: *up}
            - {pkg: github.com/toolpool-dev/toolpool/internal/server/console, desc: *up}
        below-agent:
          files: ["**/pkg/{model,pool,worker,broker,middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/agent, desc: *up}
        below-model:
          files: ["**/pkg/{pool,worker,broker,middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/model, desc: *up}
        below-pool:
          files: ["**/pkg/{worker,broker,middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/pool, desc: *up}
        below-worker:
          files: ["**/pkg/{broker,middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/worker, desc: *up}
        below-broker:
          files: ["**/pkg/{middleware,cache,tools}/**", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/broker, desc: *up}
        below-store:
          files: ["**/pkg/{middleware,cache,tools}/**", "**/internal/toolkit/args/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/internal/core/store, desc: *up}
        below-middleware:
          files: ["**/pkg/{cache,tools}/**", "**/internal/toolkit/args/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/middleware, desc: *up}
        below-cache:
          files: ["**/pkg/tools/**", "**/internal/toolkit/args/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/cache, desc: *up}
        below-tools:
          files: ["**/internal/toolkit/args/**"]
          deny:
            - {pkg: github.com/toolpool-dev/toolpool/pkg/tools, desc: *up}
        protocol:
          files: ["**/pkg/protocol/**"]
          allow: [$gostd]

        # What a program links. A rule sees only direct imports, so it also names the packages between.
        libraries-link-no-broker:
          files: ["**/pkg/{pool,worker,middleware,cache,tools}/**", "**/pkg/broker/*.go", "**/internal/{store,args}/**"]
          deny:
            - {pkg: github.com/nats-io/nats-server, desc: &server only the embedded package links the server}
            - {pkg: github.com/toolpool-dev/toolpool/pkg/broker/embedded, desc: *server}
            - {pkg: github.com/toolpool-dev/toolpool/internal/testing/natstest, desc: *server}
