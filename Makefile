SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo demo-down test lint bench chaos simulate sinks netbox platforms test-1.29 test-ipv6 test-image fuzz generate image package

IMAGE ?= gnmic-fleet:0.1.0
ENGINE ?= $(firstword $(foreach engine,docker podman buildah,$(shell command -v $(engine))))
PLATFORM ?=
# Unless it is told, Buildah 1.28 takes the builder's platform to be the image's. Podman builds with Buildah.
BUILDPLATFORM = linux/$(subst x86_64,amd64,$(subst aarch64,arm64,$(shell uname -m)))
SEED ?= 1
FAULTS ?= 200
SEEDS ?= 10000
REAL_SEEDS ?= 20
FUZZ_SECONDS ?= 180
CRDS := deploy/helm/gnmic-fleet/files/crds.yaml
SCRIPTS = $(shell grep -rlE '^\#!/usr/bin/env bash|^\# shellcheck shell' .ci benches deploy tests/chaos tests/deploy tests/fuzz/run tests/lab)
# With the tests, this is the very build that `make test` needs.
BUILD := cargo build --locked --workspace --bins --tests
OPERATOR := $${CARGO_TARGET_DIR:-target}/debug/gnmic-fleet

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9.-]+:.*## / { printf "  make %-10s %s\n", $$1, $$2 }' Makefile

demo: ## Run the operator, collectors and simulated devices in a local cluster (Linux, root)
	@tests/lab/install
	@echo "==> Building the operator and the simulator"
	@cargo build --locked --workspace
	@tests/lab/demo

demo-down: ## Stop the demo's cluster
	@tests/lab/lab down

test: ## Run all tests: packaging, unit, collector, API server and end to end (Linux, root)
	@tests/lab/install sinks
	tests/deploy/check
	cargo test --locked --workspace
	tests/lab/run-suites

lint: ## Check formatting, clippy, scripts, Go helpers, chart, workflows and generated files
	@tests/lab/install lint
	tests/deploy/lint
	tests/chaos/sabotage --check
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	@# --all-targets leaves out the suites that need the lab, and overrides --test.
	cargo clippy --locked --workspace --test '*' -- --deny warnings
	shellcheck --external-sources $(SCRIPTS)
	@unformatted=$$(gofmt -l tests/lab); [[ -z $$unformatted ]] || { echo "run gofmt on $$unformatted"; exit 1; }
	$(BUILD)
	@$(OPERATOR) crds | diff -u $(CRDS) - || { echo "$(CRDS) is stale: run make generate"; exit 1; }
	cargo test --locked --workspace --quiet --test manual

bench: ## Run the micro-benchmarks and measure whole fleets, or only SCENARIOS (Linux, root)
	@tests/lab/install
	$(if $(SCENARIOS),,cargo bench --locked --bench '*')
	benches/fleet/run $(SCENARIOS)

chaos: ## Run the fault campaign: FAULTS faults drawn from SEED (Linux, root)
	@tests/lab/install
	CHAOS_SEED=$(SEED) CHAOS_FAULTS=$(FAULTS) tests/lab/run-suites chaos

simulate: ## Run SEEDS scripts in virtual time, and then REAL_SEEDS against real gNMIc (Linux, root)
	$(BUILD)
	$${CARGO_TARGET_DIR:-target}/debug/fleet-simulation --seeds $(SEEDS)
	@tests/lab/install
	REAL_SEEDS=$(REAL_SEEDS) tests/lab/run-suites collector -- real_gnmic

sinks: ## Make a real server of each type of Output go down, slow and deaf, and try edits against it (Linux, root)
	@tests/lab/install sinks
	@tests/lab/install clickhouse
	tests/lab/run-suites sinks output-trials

netbox: ## Run the NetBox recipe against real NetBox (Linux, root)
	@tests/lab/install netbox
	tests/lab/run-suites netbox

platforms: ## Test OpenShift's rules, two releases in a namespace, and a restore into a new cluster (Linux, root)
	@tests/lab/install sinks
	tests/lab/run-suites platforms

test-1.29: export LAB_KUBERNETES = 1.29
test-1.29: ## Run the API suite and the demo on Kubernetes 1.29 (Linux, root)
test-ipv6: export LAB_IPV6 = 1
test-ipv6: ## Run the API suite and the demo in a cluster with only IPv6 (Linux, root)
test-1.29 test-ipv6:
	@tests/lab/install sinks
	$(BUILD)
	tests/lab/run-suites api
	export LAB_STATE=$${TMPDIR:-/tmp}/gnmic-fleet-test; trap 'tests/lab/lab down' EXIT; tests/lab/demo

test-image: ## Build the Dockerfile with Buildah, on stand-ins for its bases, and run the result in the lab (Linux, root)
	@tests/lab/install image
	tests/lab/test-image

fuzz: ## Fuzz each of our own parsers for FUZZ_SECONDS
	tests/fuzz/run $(FUZZ_SECONDS)

generate: ## Write the CRDs and field tables from the Rust types, and the plain manifests from the chart
	@tests/lab/install lint
	deploy/kustomize/generate
	$(BUILD)
	$(OPERATOR) crds >$(CRDS)
	GENERATE=1 cargo test --locked --workspace --quiet --test manual

image: ## Build the operator's image with Docker, Podman or Buildah, named IMAGE, for PLATFORM such as linux/arm64
	$(or $(ENGINE),$(error make image needs docker, podman or buildah)) build \
		$(if $(PLATFORM),--platform $(PLATFORM)) $(if $(filter %docker,$(ENGINE)),,--build-arg BUILDPLATFORM=$(BUILDPLATFORM)) \
		--file deploy/Dockerfile --tag $(IMAGE) .

package: ## Build the program for this machine into a .tar.gz under target/
	cargo build --locked --release
	@folder=$${CARGO_TARGET_DIR:-target}; archive=$$folder/gnmic-fleet-$$(rustc --print host-tuple).tar.gz; \
		tar -czf "$$archive" LICENSE -C "$$folder/release" gnmic-fleet && echo "$$archive"
