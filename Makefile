SQLC_VERSION  := v1.31.1
TEMPL_VERSION := v0.3.1118
LINT_VERSION  := v2.15.0
VULN_VERSION  := v1.11.0
HELM_VERSION  := 4.2.0
KUBECONFORM_VERSION := v0.8.0
# The last release, whose data every change must still open.
RELEASED_COMMIT := daf7510eeda4e914d9ad38266e90449b02859141

# The packages to test, and flags for go test.
PKG       ?= ./...
TESTFLAGS ?=
# Arguments for weir serve, weir demo, the benchmark, the chaos run or the screenshots.
ARGS ?=
# What make dist builds for.
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# The packages whose state concurrent calls share.
SHARED_BY_CALLS := ./client ./internal/counters ./internal/engine/... ./internal/gateway/... ./internal/ledger \
	./internal/platform/batch ./internal/platform/outage ./web/overload
# The tests of the enforcement API and the gateway that make race also runs, as a pattern.
RACED_CALLS ?= .
RACE := -race -tags nosdk -count=1 -timeout 20m

# The providers' Go SDKs, which only tests import, take minutes to compile with optimisation.
QUICK_SDKS := -gcflags='github.com/openai/...=-N -l' -gcflags='github.com/anthropics/...=-N -l'

# Each tool's folder names its version, so a new pin is a new install.
TOOLS := .tools
SQLC  := $(TOOLS)/sqlc-$(SQLC_VERSION)/sqlc
TEMPL := $(TOOLS)/templ-$(TEMPL_VERSION)/templ
LINT  := $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
VULN  := $(TOOLS)/govulncheck-$(VULN_VERSION)/govulncheck
HELM  := $(TOOLS)/helm-$(HELM_VERSION)/bin/helm
KUBECONFORM := $(TOOLS)/kubeconform-$(KUBECONFORM_VERSION)/kubeconform
HTMX  := static/assets/htmx.min.js
# The coding agents and Node SDKs that make clients runs.
CLIENTS := $(TOOLS)/clients/installed
RELEASED := $(TOOLS)/weir-$(RELEASED_COMMIT)/weir

.PHONY: help prices run demo build dist test race valkey clients chart upgrade bench chaos screenshots generate check-generated lint vuln
.DELETE_ON_ERROR:
.NOTPARALLEL:

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile

run: build ## Build and start Weir, installing what is missing
	@[ -n "$$WEIR_DATABASE_URL$$WEIR_REDIS_URL" ] || .ci/install postgres redis
	@exec bin/weir serve $(ARGS)

demo: build ## Build and start Weir on throwaway sample data
	@.ci/install postgres redis
	@exec bin/weir demo $(ARGS)

# Go takes the version from git, unless GOFLAGS turns that off. The flag outranks GOFLAGS.
build: $(HTMX) ## Build bin/weir
	go build -buildvcs=auto -o bin/weir ./cmd/weir

dist: $(HTMX) ## Write the release archives and their checksums to dist/
	@.ci/dist $(PLATFORMS)

test: $(HTMX) ## Run the tests, installing what is missing
	@.ci/install postgres pgbouncer redis chromium prometheus
	go test $(QUICK_SDKS) $(TESTFLAGS) $(PKG)

race: ## Run the tests of what calls share under the race detector
	$(MAKE) test PKG="$(SHARED_BY_CALLS)" TESTFLAGS="$(RACE) $(TESTFLAGS)"
	$(MAKE) test PKG="./web/api ./web/gateway" TESTFLAGS="$(RACE) -run '$(RACED_CALLS)' $(TESTFLAGS)"

# The tests start the first redis-server on their PATH.
valkey: $(HTMX) ## Run the tests of the scripts and of Redis's outages on Valkey
	@VALKEY_DIR="$(abspath $(TOOLS)/valkey)" .ci/install postgres valkey
	PATH="$(abspath $(TOOLS)/valkey)/bin:$$PATH" go test $(QUICK_SDKS) -count=1 $(TESTFLAGS) ./internal/counters ./internal/engine/capacity
	PATH="$(abspath $(TOOLS)/valkey)/bin:$$PATH" go test $(QUICK_SDKS) -count=1 -run 'Redis|Connection' $(TESTFLAGS) ./web/api

clients: build $(CLIENTS) ## Run Claude Code, Codex and the Node SDKs against bin/weir
	@.ci/install postgres redis
	@.ci/node "$(CURDIR)/$(TOOLS)/node"
	go test -tags clients -count=1 -parallel 4 $(TESTFLAGS) ./cmd/weir/clients

chart: $(HTMX) $(HELM) $(KUBECONFORM) ## Check the Helm chart with Helm, kubeconform and a real node
	@.ci/install postgres redis
	WEIR_TEST_HELM="$(CURDIR)/$(HELM)" WEIR_TEST_KUBECONFORM="$(CURDIR)/$(KUBECONFORM)" \
		go test -tags chart -count=1 -run '^TestChart' $(TESTFLAGS) ./cmd/weir

upgrade: $(HTMX) $(RELEASED) ## Open what the last release stores with this build
	@.ci/install postgres redis
	WEIR_TEST_RELEASED="$(CURDIR)/$(RELEASED)" go test -tags upgrade -count=1 -run '^TestUpgrade' $(TESTFLAGS) ./cmd/weir

bench: build ## Measure Weir beside its baselines
	@.ci/install postgres redis
	go run ./cmd/weir-dev/bench $(ARGS)

chaos: build ## Inject faults into three nodes under load, and check the books
	@.ci/install postgres redis
	go run ./cmd/weir-dev/chaos $(ARGS)

screenshots: build ## Save the README's pictures; with ARGS='--all FOLDER', check and save every page
	@.ci/install postgres redis chromium
	go run ./cmd/weir-dev/screenshots $(ARGS)

generate: $(SQLC) $(TEMPL) ## Write db/ and *_templ.go from their sources
	$(SQLC) generate
	$(TEMPL) generate

# The package has its data inside its code, and waitForUpdate returns that copy without using the network.
prices: ## Write the built-in price list from its pinned source and its corrections
	@.ci/install npm
	@mkdir -p $(TOOLS)/prices && cp cmd/weir-dev/prices/package*.json $(TOOLS)/prices
	cd $(TOOLS)/prices && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	cd $(TOOLS)/prices && node -e 'require("@pydantic/genai-prices").waitForUpdate().then((data) => console.log(JSON.stringify(data)))' > data.json
	go run ./cmd/weir-dev/prices $(TOOLS)/prices/data.json internal/policy/pricelist/builtin.json

check-generated: $(SQLC) $(TEMPL) ## Fail if the generated code is stale
	@.ci/check-generated $(SQLC) $(TEMPL)

lint: $(LINT) ## Check the packaging, and run go vet and golangci-lint
	.ci/check-packaging
	go vet -tags shared,nosdk,clients,chart,upgrade ./...
	$(LINT) run --build-tags shared,nosdk,clients,chart,upgrade ./...
	@# Analysing the providers' SDKs takes minutes, so the test that imports them gets the linters that need no types.
	$(LINT) run --fast-only ./web/gateway

vuln: $(VULN) ## Look for known vulnerabilities in the code that Weir calls
	$(VULN) ./cmd/weir ./client

# npm works in the tools folder, which keeps node_modules out of ./...
$(HTMX): static/package.json static/package-lock.json
	@.ci/install npm
	@mkdir -p $(TOOLS)/npm $(@D) && cp $^ $(TOOLS)/npm
	cd $(TOOLS)/npm && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@cp $(TOOLS)/npm/node_modules/htmx.org/dist/htmx.min.js $@

# Of the packages' install scripts, only Claude Code's is run. It puts the program for this platform in place.
$(CLIENTS): cmd/weir/clients/package.json cmd/weir/clients/package-lock.json
	@.ci/install npm
	@mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error
	node $(@D)/node_modules/@anthropic-ai/claude-code/install.cjs
	@touch $@

$(RELEASED): | $(HTMX)
	.ci/build-commit $(RELEASED_COMMIT) $@

$(SQLC):
	CGO_ENABLED=0 GOBIN="$(CURDIR)/$(@D)" go install github.com/sqlc-dev/sqlc/cmd/sqlc@$(SQLC_VERSION)

$(TEMPL):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/a-h/templ/cmd/templ@$(TEMPL_VERSION)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(VULN):
	GOBIN="$(CURDIR)/$(@D)" go install golang.org/x/vuln/cmd/govulncheck@$(VULN_VERSION)

$(HELM):
	@.ci/conda "$(CURDIR)/$(TOOLS)/helm-$(HELM_VERSION)" kubernetes-helm=$(HELM_VERSION)

$(KUBECONFORM):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/yannh/kubeconform/cmd/kubeconform@$(KUBECONFORM_VERSION)
