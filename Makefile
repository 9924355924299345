# Every target does its own set-up. docs/development.md describes them.

CARGO ?= cargo
FETCH := python3 tests/tools/fetch.py
FLINKS := $(addprefix flink-,1.18 1.19 1.20 2.0 2.1 2.2 2.3)
TARGET := $(or $(CARGO_TARGET_DIR),target)
# Each test of the node boots several JVMs, which miss their deadlines with less than a core.
NODE_THREADS ?= $(shell nproc)

.PHONY: bench build demo fuzz lint manifests simulate soak test test-node test-package test-sessions test-versions

build:
	$(CARGO) build --workspace --all-targets --locked

demo:
	@$(FETCH) kubernetes jdk flink-2.3 jobs >/dev/null
	$(CARGO) build --workspace --bins --locked
	@$(TARGET)/debug/weir-demo

test: build
	@$(FETCH) kubernetes jdk flink-1.20 flink-2.3 jobs deploy stores flink-s3 >/dev/null
	$(CARGO) test --workspace --locked --no-fail-fast

test-node: build
	@$(FETCH) kubernetes jdk flink-1.20 flink-2.3 jobs deploy coredns stores flink-s3 >/dev/null
	@$(if $(findstring python,$(or $(ONLY),python)),$(FETCH) pyflink >/dev/null)
	@$(if $(findstring release,$(or $(ONLY),release)),$(FETCH) released >/dev/null)
	@$(if $(findstring versions,$(ONLY)),$(FETCH) $(FLINKS) >/dev/null)
	$(CARGO) build --workspace --locked --test node
	tests/node/isolate.sh $(CARGO) test --workspace --locked --offline --test node -- --test-threads=$(NODE_THREADS) $(or $(ONLY),--skip versions::)

test-sessions: build
	$(CARGO) test --workspace --locked --test versions -- $(ONLY)

test-versions: test-sessions
	@$(MAKE) --no-print-directory test-node ONLY=versions::

test-package: build
	@$(FETCH) kubernetes jdk flink-2.3 jobs >/dev/null
	tests/tools/check_packages.sh

bench:
	@$(FETCH) kubernetes jdk flink-2.3 jobs opa >/dev/null
	$(CARGO) build --workspace --bins --locked --release
	@$(TARGET)/release/weir-bench $(ONLY)

soak:
	@$(MAKE) --no-print-directory bench ONLY=soak

fuzz:
	fuzz/run.sh $(ONLY)

simulate:
	WEIR_HISTORIES=1000000 $(CARGO) test --release --locked --package weir-planner --test simulation -- --show-output

lint:
	@tests/tools/lint.sh

manifests:
	for name in sql-runner state-helper; do \
		controller/build_jar.py $$($(FETCH) jdk flink-1.20) $$name controller/$$name/$$name.jar || exit; \
	done
	WEIR_UPDATE=1 $(CARGO) test --workspace --lib in_step
	cp deploy/crds/*.yaml deploy/chart/files/crds/
	tests/tools/render_base.sh >deploy/base/weir.yaml
