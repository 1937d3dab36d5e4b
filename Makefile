# Options for `kindling up` or `sam deploy`, as in: make run ARGS='--port 8080'
ARGS ?=
# Filters tests by a substring of their names, or selects benchmark sections: make test ONLY=windows
ONLY ?=
# The deployment's settings: make deploy STACK=shop ARCH=x86_64 PARAMS='Store=serverless UseCodes=false'
STACK ?= kindling
ARCH ?= arm64
PARAMS ?=
# The directory in which `make install` creates bin/kindling and lib/kindling.
PREFIX ?= ~/.local
# A directory of prebuilt binaries for `make dist` and `make install`, which then skip the build.
BINARIES ?=

# Default settings for `make run`. A local stack displays each SMS instead of sending it.
DEFAULT_RUN_ARGS := --set PublicRoutes=guests,register,otp,lists,comments --set OtpCountries=US,GB,SE

SCRIPTS := tools/scripts
TARGET_DIR := $(abspath $(or $(CARGO_TARGET_DIR),target))
ORIGINAL_PATH := $(PATH)
export PATH := $(TARGET_DIR)/store/bin:$(PATH)
export DENO_NO_UPDATE_CHECK := 1
export SAM_CLI_TELEMETRY := 0

AWS_TOOLS_STAMP := $(TARGET_DIR)/python/aws-tools.txt
AWS_TOOLS_ENV := PATH="$(TARGET_DIR)/python/bin:$$PATH"
# A separate virtualenv, because its dependencies conflict with those that the AWS tools pin.
OPENAPI_TOOLS_STAMP := $(TARGET_DIR)/openapi/tools.txt
RUN_CHECKS := python3 -m unittest discover --verbose --start-directory tests/checks --pattern

BINARY_DIR := $(abspath $(or $(BINARIES),$(TARGET_DIR)/release))
# Not every shell expands the tilde in PREFIX=~/x.
INSTALL_DIR := $(if $(filter ~%,$(firstword $(PREFIX))),$(HOME)$(PREFIX:~%=%),$(PREFIX))

BASELINE_MANIFEST := --manifest-path tools/bench/baselines/usual-rust/Cargo.toml
# The baseline is built with default settings, overriding the one in .cargo/config.toml.
BASELINE_ENV := AWS_LC_SYS_NO_JITTER_ENTROPY=0 CARGO_TARGET_DIR="$(TARGET_DIR)/baselines"

# Includes the test target, so that Cargo unifies features as it does for `cargo test`.
DEBUG_BUILD := cargo build --locked --workspace --bins --test api
# Only libraries that have unit tests, since Cargo prints an empty result for every other target.
UNIT_TEST_PACKAGES = $(sort $(shell grep -rlF --include='*.rs' '[test]' functions shared tools/*/src | sed -E 's|/src/.*||; s|.*/||'))
TEST_TARGETS = $(addprefix --package ,$(UNIT_TEST_PACKAGES) tests) --lib --test api

# Expands to the Debian package name $2, unless the command $1 is on PATH.
require_package = $(if $(shell command -v $1),,$2)

.PHONY: build run test test-cluster lint bench store
.PHONY: package deploy dist install check-template check-sam check-install check-openapi

build:
	cargo build --locked --release

run: store
	cargo build --locked --release --config .cargo/quick-release.toml
	"$(TARGET_DIR)/release/kindling" up $(DEFAULT_RUN_ARGS) $(ARGS)

# The tests run the binaries, which `cargo test` alone does not build.
test: store
	@$(SCRIPTS)/install-apt-packages $(call require_package,chromium,chromium) $(call require_package,curl,curl) $(call require_package,faketime,faketime) $(call require_package,ps,procps) $(call require_package,python3,python3)
	$(DEBUG_BUILD)
	cargo test --quiet --locked --no-fail-fast $(TEST_TARGETS) $(ONLY)

test-cluster:
	KINDLING_TEST_CLUSTER=true $(MAKE) test

lint:
	cargo fmt --all --check
	cargo fmt $(BASELINE_MANIFEST) --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	$(BASELINE_ENV) cargo clippy --locked $(BASELINE_MANIFEST) -- --deny warnings
	luacheck --quiet shared functions
	ruff format --check --no-cache examples tests/checks
	ruff check --no-cache examples tests/checks
	mypy --strict --cache-dir "$(TARGET_DIR)/mypy" examples
	mypy --check-untyped-defs --ignore-missing-imports --cache-dir "$(TARGET_DIR)/mypy" tests/checks
	shellcheck .ci/run $(filter-out %.txt,$(wildcard $(SCRIPTS)/*))
	deno fmt --check --quiet
	deno lint --quiet
	deno check --quiet client tools/kindling/console

bench: store
	@$(SCRIPTS)/install-apt-packages node-redis $(call require_package,node,nodejs)
	$(BASELINE_ENV) cargo build --locked --release $(BASELINE_MANIFEST)
	cargo build --locked --release --workspace
	"$(TARGET_DIR)/release/bench" $(ONLY)

store:
	@$(SCRIPTS)/ensure-store "$(TARGET_DIR)/store"

$(AWS_TOOLS_STAMP): $(SCRIPTS)/requirements.txt
$(OPENAPI_TOOLS_STAMP): tests/checks/requirements.txt
$(AWS_TOOLS_STAMP) $(OPENAPI_TOOLS_STAMP):
	@python3 -c 'import ensurepip' 2>/dev/null || $(SCRIPTS)/install-apt-packages python3-venv
	python3 -m venv "$(@D)"
	"$(@D)/bin/pip" install --quiet --disable-pip-version-check --requirement $^
	@cp $^ "$@"

package: $(AWS_TOOLS_STAMP)
	@$(AWS_TOOLS_ENV) $(SCRIPTS)/package-functions "$(ARCH)"

deploy: $(AWS_TOOLS_STAMP)
	@$(AWS_TOOLS_ENV) $(SCRIPTS)/deploy-stack "$(ARCH)" "$(STACK)" $(PARAMS) -- $(ARGS)

dist: $(if $(BINARIES),,build)
	@$(SCRIPTS)/build-archive "$(BINARY_DIR)" "$(TARGET_DIR)/dist"

# Ignores a store server in target/, which would be deleted with the checkout.
install: $(if $(BINARIES),,build)
	$(SCRIPTS)/install-binaries "$(BINARY_DIR)" "$(INSTALL_DIR)"
	@PATH="$(INSTALL_DIR)/lib/kindling/store/bin:$(ORIGINAL_PATH)" $(SCRIPTS)/ensure-store "$(INSTALL_DIR)/lib/kindling/store"

check-template: $(AWS_TOOLS_STAMP)
	$(AWS_TOOLS_ENV) $(RUN_CHECKS) 'template_*.py'

check-sam: $(AWS_TOOLS_STAMP)
	@$(SCRIPTS)/install-apt-packages $(call require_package,redis-server,redis-server)
	$(if $(BINARIES),,$(DEBUG_BUILD))
	$(AWS_TOOLS_ENV) BINARIES="$(abspath $(or $(BINARIES),$(TARGET_DIR)/debug))" $(RUN_CHECKS) sam_local.py

check-install:
	PATH="$(ORIGINAL_PATH)" BINARIES="$(abspath $(BINARIES))" $(RUN_CHECKS) installed.py

check-openapi: store $(OPENAPI_TOOLS_STAMP)
	$(DEBUG_BUILD)
	PATH="$(TARGET_DIR)/openapi/bin:$$PATH" BINARIES="$(TARGET_DIR)/debug" $(RUN_CHECKS) openapi.py
