# Every target installs what it needs. They ask only for Python 3.11 or later, and Node for the CDK.

PYTHON ?= python3
# Context and flags for the CDK, such as CDK_ARGS="-c stage=dev -c search=none".
CDK_ARGS ?=

BIN := .venv/bin
UV := $(BIN)/uv
LOCK := requirements/dev.txt
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python
COMPILE := $(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
PYTEST := $(BIN)/pytest --dist loadgroup
NPM_INSTALL := npm install --no-package-lock --no-audit --no-fund
CDK := node_modules/.bin/cdk

SERVER := .venv/.server-installed
DEV := .venv/.dev-installed
TYPESCRIPT := $(patsubst %/package.json,%/node_modules/.installed,$(wildcard clients/typescript/package.json))
# The command line's dependencies, and the gRPC transport that opensearch-py never loads.
NOT_IN_LAYER := awscrt annotated-doc chardet colorama pygments pyyaml rich shellingham typer \
	grpcio opensearch-protobufs protobuf

export CDK_DISABLE_CLI_TELEMETRY := true
export CDK_DISABLE_VERSION_CHECK := true
export HF_HUB_DISABLE_TELEMETRY := 1
export npm_config_update_notifier := false

.PHONY: help demo serve test test-live lint synth deploy lock openapi reference soak bench bench-recall

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

demo: $(SERVER) ## Play a pull-request bot against a real local server
	@$(BIN)/memsteward demo

serve: $(SERVER) ## Run the API on this machine
	@$(BIN)/memsteward serve

test: $(DEV) $(TYPESCRIPT) ## Run the quick, offline tests
	$(PYTEST) -n 2

# These often wait for another process, so a third worker keeps two cores busy.
test-live: $(DEV) $(TYPESCRIPT) ## Run the slow tests, and those that need Linux, Chromium or a download
	scripts/with_opensearch.sh $(PYTEST) -n 3 -m live

lint: $(DEV) ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# cdk-nag runs inside app.py. W3005 is about dependencies that the CDK itself repeats.
synth: $(DEV) $(CDK) ## Write the stack to cdk.out and check it; needs no AWS account
	AWS_EC2_METADATA_DISABLED=true $(CDK) synth --quiet --no-lookups $(CDK_ARGS)
	$(BIN)/cfn-lint --ignore-checks W3005 --template cdk.out/*.template.json

deploy: $(DEV) $(CDK) ## Deploy to the AWS account and Region of your credentials
	@# The layer's bytecode needs Lambda's Python. Without it the stack still works, and starts more slowly.
	-$(UV) python install --no-bin 3.14
	$(CDK) bootstrap $(CDK_ARGS)
	$(CDK) synth --quiet $(CDK_ARGS)
	$(BIN)/python -m infra.kept_options cdk.out $(CDK_ARGS)
	$(CDK) deploy --outputs-file build/outputs.json $(CDK_ARGS)
	@$(BIN)/python -m infra.next_steps build/outputs.json

lock: | $(UV) ## Resolve the dependencies again after a change to pyproject.toml
	$(COMPILE) --all-extras --group dev --output-file $(LOCK)
	$(COMPILE) --extra aws --constraints $(LOCK) $(addprefix --no-emit-package ,$(NOT_IN_LAYER)) \
		--output-file infra/layer-requirements.txt
	$(COMPILE) --extra otel --constraints $(LOCK) $(addprefix --no-emit-package ,$(filter-out protobuf,$(NOT_IN_LAYER))) \
		--output-file infra/tracing-requirements.txt

openapi: $(DEV) ## Write the OpenAPI file again after a change to the routes or models
	$(BIN)/python -m memsteward.entrypoints.openapi > .venv/openapi.json
	mv .venv/openapi.json layers/memsteward/openapi.json

reference: openapi ## Write the OpenAPI file and docs/reference/ again from the code
	$(BIN)/python -m scripts.reference

soak: $(DEV) ## Run the reliability and learning tests at full length
	MEMSTEWARD_SOAK=1 $(BIN)/pytest tests/reliability tests/learning -m ""

bench: $(DEV) ## Measure speed
	$(BIN)/python -m benchmarks.performance

bench-recall: $(DEV) ## Measure recall on the data sets in DATA=folder, with any options in ARGS
	$(if $(DATA),,$(error Give the folder of the data sets: make bench-recall DATA=folder))
	$(BIN)/python -m benchmarks.recall --data "$(DATA)" --chart docs/images/recall-context.svg $(ARGS)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint $(LOCK) uv

$(SERVER): pyproject.toml $(LOCK) | $(UV)
	$(INSTALL) --constraints $(LOCK) --editable ".[server]"
	@touch $@

$(DEV): pyproject.toml $(LOCK) | $(UV)
	$(INSTALL) --requirements $(LOCK) --editable .
	@touch $@ $(SERVER)

$(CDK): package.json
	$(NPM_INSTALL)
	@touch $@

%/node_modules/.installed: %/package.json
	cd $* && $(NPM_INSTALL)
	@touch $@
