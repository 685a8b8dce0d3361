# Each target installs the programs that it needs under $(CACHE) or web/node_modules. The one other change to the
# machine is that root on Debian gets some packages: chromium and pgbouncer for the tests, and buildah and debootstrap
# for the image.

CARGO ?= cargo
# --no-default-features leaves out the AWS SDK, which is half of the build.
FEATURES ?=
IMAGE ?= podberth:local
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/podberth
export PATH := $(CACHE)/tools/bin:$(CACHE)/moto/bin:$(CACHE)/judges:$(PATH)
# Postgres does not run as root, and its own user cannot enter root's home, so root's copy goes under /var/cache.
POSTGRES_CACHE := $(if $(filter 0,$(shell id -u)),/var/cache/podberth,$(CACHE))
export PATH := $(PATH):$(POSTGRES_CACHE)/tools/bin
TARGET_DIR = $$($(CARGO) metadata --format-version 1 --no-deps | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')
DEBUG_BINARY = $(TARGET_DIR)/debug/podberth

.PHONY: freeze demo postgres test lint conformance bench fuzz tools faults incidents image dist
.PHONY: judges lint-judges record conformance-scheduler conformance-karpenter conformance-autoscaler

test: lint
	$(CARGO) test $(FEATURES)

# `env` is there because some versions of make look for a program on the PATH that they started with.
lint: tools
	$(CARGO) fmt --check
	$(CARGO) fmt --check --manifest-path fuzz/Cargo.toml
	env buf lint
	for api in tests/fixtures/releases/*/api.binpb; do buf breaking --exclude-imports --against $$api || exit; done
	env shellcheck .ci/run fuzz/run scripts/build-image scripts/demo scripts/dist scripts/install-tools scripts/judges \
		scripts/record-plans scripts/check-pull-request
	env ruff check --no-cache scripts examples tests
	rm -rf "$(CACHE)/stubs" && mkdir "$(CACHE)/stubs"
	env python -m grpc_tools.protoc -Iproto --mypy_out=quiet:"$(CACHE)/stubs" --mypy_grpc_out=quiet:"$(CACHE)/stubs" \
		proto/podberth/v1/*.proto
	env MYPYPATH="$(CACHE)/stubs" mypy --strict --follow-imports=silent --cache-dir=/dev/null scripts examples/python
	cd web && npm run --silent lint
	$(CARGO) clippy --all-targets --no-default-features -- -D warnings
ifneq ($(FEATURES),--no-default-features)
	$(CARGO) clippy --all-targets $(FEATURES) -- -D warnings
endif
	$(CARGO) clippy --test conformance --test image --bench '*' --no-default-features --features bench -- -D warnings
	$(CARGO) clippy --manifest-path fuzz/Cargo.toml -- -D warnings

# The judges are the only Go code, and `make test` needs neither them nor Go.
judges:
	@scripts/judges build

lint-judges:
	@scripts/judges lint

conformance: conformance-scheduler conformance-karpenter conformance-autoscaler

# make conformance-karpenter [SEED=7] [COUNT=5000] [FIXES=200] [JOBS=4], or else CHANGES=1000 or CAPACITIES=300
conformance-karpenter: judges
	@scripts/install-tools control-plane
	$(CARGO) test $(FEATURES) --test karpenter -- \
		$(if $(CHANGES),--changes $(CHANGES),$(if $(CAPACITIES),--capacities $(CAPACITIES),--count $(or $(COUNT),250))) \
		$(if $(SEED),--seed $(SEED)) $(if $(FIXES),--fixes $(FIXES)) $(if $(JOBS),--jobs $(JOBS))

# make conformance-autoscaler [SEED=7] [COUNT=2000]
conformance-autoscaler: judges
	$(CARGO) test $(FEATURES) --test autoscaler -- --count $(or $(COUNT),250) $(if $(SEED),--seed $(SEED))

# Records the samples of the judges' answers that `make test` replays.
record: judges
	$(CARGO) test $(FEATURES) --test karpenter --test autoscaler -- --record

# make conformance-scheduler [KUBERNETES=1.31.4] [SEED=7] [COUNT=10000] [FIXES=500] [REMOVALS=50] [CHANGES=1000]
#   [CAPACITIES=300] [JOBS=3]
conformance-scheduler:
	@scripts/install-tools control-plane $(if $(KUBERNETES),kubernetes-$(KUBERNETES))
	$(CARGO) test $(FEATURES) --test conformance -- \
		$(if $(SEED),--seed $(SEED)) $(if $(COUNT),--count $(COUNT)) $(if $(FIXES),--fixes $(FIXES)) \
		$(if $(REMOVALS),--removals $(REMOVALS)) $(if $(CHANGES),--changes $(CHANGES)) \
		$(if $(CAPACITIES),--capacities $(CAPACITIES)) $(if $(JOBS),--jobs $(JOBS))

# Measures podberth beside a real kube-scheduler: make bench [NODES=500,5000] [ONLY=place,ingest] [SCHEDULER=no] [ARGS=--help]
bench: postgres
	@$(if $(filter no,$(SCHEDULER)),,scripts/install-tools control-plane)
	@$(if $(findstring race,$(or $(ONLY),race)),scripts/judges build)
	@$(CARGO) bench $(FEATURES) --features bench --bench scale -- \
		$(if $(NODES),--nodes $(NODES)) $(if $(ONLY),--only $(ONLY)) $(if $(filter no,$(SCHEDULER)),--no-scheduler) $(ARGS)

# Fuzzes each parser for some seconds of CPU time: make fuzz [TARGET=pasted] [SECONDS=600]
fuzz:
	@CARGO="$(CARGO)" fuzz/run $(or $(SECONDS),600) $(TARGET)

# Builds the image, and runs it against a real control plane and Postgres: make image [IMAGE=podberth:local]
image: postgres
	@scripts/install-tools control-plane
	engine=$$(scripts/build-image "$(IMAGE)" $(FEATURES)) && \
		IMAGE="$(IMAGE)" IMAGE_ENGINE=$$engine $(CARGO) test --no-default-features --test image -- --nocapture

# Puts an archive, its checksum and a krew manifest in dist/: make dist [URL=https://example.com/podberth]
dist:
	$(CARGO) build --release --locked $(FEATURES)
	@scripts/dist "$(TARGET_DIR)/release/podberth" dist $(URL)

# Breaks servers, Postgres and the network in mid-ingest: make faults [ROUNDS=200] [SEED=7] [JOBS=2]
faults: postgres
	FAULT_ROUNDS=$(or $(ROUNDS),200) FAULT_SEED=$(SEED) FAULT_JOBS=$(JOBS) \
		$(CARGO) test $(FEATURES) --test integration faults::every -- --nocapture

# Tells random stories to a server, and checks the incidents that it makes of them: make incidents [COUNT=500] [SEED=7]
incidents: postgres
	INCIDENT_STORIES=$(or $(COUNT),500) INCIDENT_SEED=$(SEED) \
		$(CARGO) test $(FEATURES) --test integration incidents::every -- --nocapture

# Records this version's API and a database that it filled, for later releases to honour: make freeze [REPLACE=yes]
freeze: postgres
	@scripts/install-tools clients
	$(CARGO) build --no-default-features
	scripts/freeze.py $(if $(REPLACE),--replace) "$(DEBUG_BINARY)"

tools: postgres
	@scripts/install-tools control-plane clients postgres pgbouncer moto telemetry web

postgres:
	@XDG_CACHE_HOME="$(POSTGRES_CACHE:/podberth=)" scripts/install-tools postgres

# Starts the service on a private Postgres, loads an example fleet, asks about it, and serves the page.
demo: postgres
	$(CARGO) build --no-default-features
	@scripts/demo "$(DEBUG_BINARY)"
