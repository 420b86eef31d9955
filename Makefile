PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
SEED ?= $(shell date +%Y%m%d)
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)

.PHONY: demo quick test lint tools docs benchmark differential conformance

demo: .venv/.installed
	@$(BIN)/planner plan --from 0.0.15 --to 0.4.0

# Needs none of the tools, and runs the fast tests that use none.
quick: lint
	$(BIN)/pytest -n auto --dist loadgroup -m 'not needs and not slow' --hypothesis-profile quick

test: .venv/.dev tools
	$(BIN)/pytest -n auto --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Helm, Kustomize, a control plane, Argo CD, a registry, Gitea and Renovate, where this machine can get them.
tools:
	@.ci/tools

docs: .venv/.dev
	$(BIN)/python -m tests.support.generated

benchmark: .venv/.dev tools
	$(BIN)/python -m tests.benchmarks

# Plans beside the API servers of three releases.
PAIRS ?= 5000
differential: .venv/.dev
	@.ci/tools differential
	for server in .tools/kubernetes-1.25/bin .tools/kubernetes-1.29/bin .tools/bin; do \
	  PATH="$(CURDIR)/$$server:$$PATH" $(BIN)/python -m tests.differential $(PAIRS) $(SEED) || exit 1; \
	done

# Plans beside a real Argo CD, on the oldest release and the newest that conda-forge has.
conformance: .venv/.dev
	@.ci/tools conformance
	for argocd in .tools/argocd-oldest/bin .tools/argocd-newest/bin; do \
	  $(BIN)/pytest -n auto --dist loadgroup --conformance=$$argocd tests/rehearsal tests/rules/remedies && \
	  PATH="$(CURDIR)/$$argocd:$$PATH" $(BIN)/python -m tests.conformance $(SEED) 200 || exit 1; \
	done

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[jsonnet,rehearse]'
	@touch $@

.venv/.dev: .venv/.installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
