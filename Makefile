VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
TESTFLAGS ?=
SEED      ?= 1
CALLS     ?= 100000
FAULTS    ?= 120
FUZZTIME  ?= 20s
CHROMIUM  ?= /usr/bin/chromium
LDFLAGS    = -X github.com/toolpool-dev/toolpool/internal/cli.version=$(VERSION)
PROGRAMS   = ./cmd/orchestrator ./cmd/toolworker
SHA256     = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
OLDEST_NATS ?= $(shell sed -n 's/^const Oldest = "\(.*\)"/\1/p' internal/core/natsversion/natsversion.go)

.DEFAULT_GOAL := help
.PHONY: help build demo test test-race test-oldest-nats test-released test-playwright test-python test-install chaos fuzz bench lint portable dist clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build orchestrator and toolworker into bin/
	go build -ldflags '$(LDFLAGS)' -o bin/ $(PROGRAMS)

demo: build ## Run a whole agent, with no key and no server
	@sh examples/demo/run.sh

test: ## Run the tests (TESTFLAGS= adds flags)
	go test $(TESTFLAGS) ./...

test-race: ## Run the tests with the race detector, which takes several times as long
	go test -race -timeout 30m $(TESTFLAGS) ./...

test-oldest-nats: ## Run the store's, pool's and worker's tests on the oldest nats-server that is accepted
	@mkdir -p bin/oldest-nats && cp go.mod go.sum bin/oldest-nats
	go get -modfile bin/oldest-nats/go.mod github.com/nats-io/nats-server/v2@v$(OLDEST_NATS)
	go test -modfile bin/oldest-nats/go.mod -race -timeout 30m $(TESTFLAGS) ./internal/core/store ./pkg/pool ./pkg/worker

test-released: ## Build the first release, share a pool with it and upgrade the pool (TOOLPOOL_TEST_RELEASED_BIN= names a built one)
	go test ./internal/testing/released -count=1 -timeout 30m -args -released

test-playwright: ## Give six threads their own browsers through Playwright's MCP server, and kill a worker (CHROMIUM= names the browser)
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix bin/playwright @playwright/mcp@0.0.86
	go test ./internal/cli/orchestrator -v -count=1 -run '^TestThreadsKeepTheirOwnBrowsers$$' \
		-args -playwright $(CURDIR)/bin/playwright/node_modules/.bin/playwright-mcp -chromium $(CHROMIUM)

test-python: python/.venv/installed ## Test, lint and type-check the Python package
	cd python && .venv/bin/pytest -q
	cd python && .venv/bin/ruff check --config pyproject.toml ..
	cd python && .venv/bin/ruff format --check . && .venv/bin/mypy

test-install: python/.venv/installed ## Install the Python package in new environments, from a wheel and from git, and run its example with no Go
	cd python && .venv/bin/pytest -q tests/installs.py

python/.venv/installed: python/pyproject.toml
	python3 -m venv --clear python/.venv
	python/.venv/bin/pip install -q --disable-pip-version-check --no-compile -e './python[langchain,openai-agents,pydantic-ai,dev]'
	touch $@

chaos: ## Run 100,000 calls through 120 faults, then a crowded pool with keys, sessions, checkpoints and callbacks through deploys and lost schedulers, and check every result (SEED= picks them; CALLS= and FAULTS= size the first run)
	@mkdir -p bin/chaos
	go test ./internal/testing/chaos -v -count=1 -timeout 4h -run '^(TestChaos|TestCancelledBacklogStaysQueued)$$' -artifacts -outputdir $(CURDIR)/bin/chaos \
		-args -calls $(CALLS) -faults $(FAULTS) -seed $(SEED)
	go test ./internal/testing/chaos -v -count=1 -timeout 1h -run '^TestCrowdedChaos$$' -artifacts -outputdir $(CURDIR)/bin/chaos \
		-args -long -seed $(SEED)
	go test ./internal/testing/parked -v -count=1 -timeout 1h -args -calls 10000

fuzz: ## Fuzz each of the project's own parsers for FUZZTIME (ONLY= picks targets by pattern)
	@set -e; for found in $$(grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' internal pkg | sed 's/:func /:/' | grep -E '$(or $(ONLY),.)'); do \
		echo $$found; \
		go test ./$$(dirname $$found) -run '^$$' -fuzz "^$${found#*:}\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s $(FUZZFLAGS); \
	done

bench: build ## Measure toolpool beside the bare broker and asynq (ONLY= picks scenarios by pattern)
	cd bench && go run . -only '$(ONLY)'

# The linter's cache keeps files' paths, and gives false findings to another checkout that shares it.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint: ## Run golangci-lint and go vet
	golangci-lint run
	cd bench && golangci-lint run
	go vet ./...

portable: ## Check that the libraries compile for Windows
	GOOS=windows go build -gcflags='all=-N -l -dwarf=false' ./pkg/...

dist: python/.venv/installed ## Build archives, wheels and checksums for Linux and macOS into dist/
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		name=toolpool_$(VERSION)_$$platform; \
		echo dist/$$name.tar.gz; \
		CGO_ENABLED=0 GOOS=$${platform%_*} GOARCH=$${platform#*_} \
			go build -trimpath -ldflags '-s -w $(LDFLAGS)' -o dist/$$name/ $(PROGRAMS); \
		(cd python && TOOLPOOL_PROGRAMS=$(CURDIR)/dist/$$name TOOLPOOL_PLATFORM=$$platform .venv/bin/python -m hatchling build -t wheel -d ../dist); \
		cp LICENSE README.md dist/$$name; \
		cp -R docs dist/$$name; \
		COPYFILE_DISABLE=1 tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) *.tar.gz *.whl > checksums.txt

clean: ## Remove bin/ and dist/
	rm -rf bin dist
