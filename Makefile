PYTHON ?= python3
PORT ?= 8000
POSTS ?= 1000000
SEED ?= 1
SEEDS ?= 31 32 33
SIZES ?= 100000 5000000
DUMPS ?= ../shared/data
FUZZ_SECONDS ?= 180
# Installs into the virtual environment in $(1): with uv if UV is its path, and otherwise with pip.
install = $(if $(UV),$(UV) pip install --quiet --python $(1),$(1)/bin/python -m pip install --quiet --no-compile)
BIN := .venv/bin
READY := .venv/.installed
# One worker more than CI has cores, because many tests wait for another process.
PYTEST := $(BIN)/python -m pytest -n 3 --dist loadfile
NEWEST := .venv/newest-django
NEWEST_TESTS := tests/query/test_conformance.py tests/query/test_planner.py tests/db tests/permissions/test_guardian_scope.py -k 'not (backup or export or change_)'
# What differs most between the databases. `make test-full` runs the other tests on PostgreSQL too.
POSTGRES_TESTS := $(addprefix tests/,changes db posting query released results site sources tasks text \
	discourse/test_client.py discourse/sync/test_hints.py)
WITH_POSTGRES := $(BIN)/python -m tests.postgres_cluster

.PHONY: demo test test-newest-django test-full fuzz check format bundle check-bundle bench bench-sizes bench-relevance bench-sync bench-workflows docs surface release-files

demo: export POSTSFILTER_HOME := .postsfilter/demo
demo: export DATABASE_URL :=
demo: $(READY)
	test -f $(POSTSFILTER_HOME)/filled || ($(BIN)/postsfilter demo && touch $(POSTSFILTER_HOME)/filled)
	$(BIN)/postsfilter posts 'category:support (tag:bug OR likes:>5) -status:closed after:90 days ago order:likes'
	$(BIN)/postsfilter create_admin admin --member admin
	$(BIN)/postsfilter serve --port $(PORT)

# Never against the database that DATABASE_URL may name.
test test-newest-django test-full fuzz check: export DATABASE_URL :=

test: $(READY)
	$(PYTEST)
	$(WITH_POSTGRES) $(PYTEST) -m 'not full and not no_database' $(POSTGRES_TESTS)

# db/internals.py relies on private parts of Django, which a new version may change.
test-newest-django: $(NEWEST)/.installed
	$(NEWEST)/bin/python -m django --version
	$(NEWEST)/bin/python -m pytest -n 2 $(NEWEST_TESTS)
	$(WITH_POSTGRES) $(NEWEST)/bin/python -m pytest -n 2 $(filter-out %conformance.py,$(NEWEST_TESTS))

test-full: test test-newest-django
	$(WITH_POSTGRES) $(PYTEST) -m 'not full and not no_database' $(addprefix --ignore=,$(POSTGRES_TESTS))
	HYPOTHESIS_PROFILE=full $(PYTEST) -m 'full or hypothesis'
	HYPOTHESIS_PROFILE=full $(WITH_POSTGRES) $(PYTEST) -m '(full or hypothesis) and not no_database'
	$(MAKE) fuzz FUZZ_SECONDS=10

# The fuzzer is not in the dev extra, as it has wheels for few platforms.
fuzz: $(READY)
	$(BIN)/python -c 'import atheris' 2>/dev/null || $(BIN)/python -m pip install --quiet atheris
	$(BIN)/python -m tests.fuzz --seconds $(FUZZ_SECONDS)

check: export POSTSFILTER_HOME := .postsfilter/check
check: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/postsfilter makemigrations --check --dry-run

bench: $(READY)
	$(BIN)/python -m benchmarks.speed --posts $(POSTS) --seed $(SEEDS)

bench-sizes: $(READY)
	$(BIN)/python -m benchmarks.speed --sizes $(SIZES)

bench-relevance: $(READY)
	$(BIN)/python -m benchmarks.relevance --dumps $(DUMPS) --posts $(POSTS) --seed $(SEED)

bench-sync: $(READY)
	$(BIN)/python -m benchmarks.sync

bench-workflows: $(READY)
	$(BIN)/python -m benchmarks.workflows --posts $(POSTS)

docs: export POSTSFILTER_HOME := .postsfilter/check
docs: $(READY)
	$(BIN)/postsfilter shell -v0 -c 'from postsfilter_workflows.management.reference import render_reference; print(end=render_reference())' > docs/nodes.md

surface: $(READY)
	DATABASE_URL= PIN_SURFACE=1 $(BIN)/python -m pytest -q tests/released/test_surface.py

release-files: $(READY)
	DATABASE_URL= DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python -m tests.released.write
	DATABASE_URL= DJANGO_SETTINGS_MODULE=tests.settings $(BIN)/python -m tests.released.interrupted

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

# Only these two need Node.js: the bundle is committed.
bundle: frontend/node_modules
	cd frontend && npm run --silent format && npm run --silent build

check-bundle: frontend/node_modules
	cd frontend && npm run --silent check && npm run --silent build
	@git diff --quiet -- '*/static/*' && test -z "$$(git ls-files --others --exclude-standard '*/static/*')" \
		|| { echo 'The committed bundle is stale: run make bundle, and commit it.'; exit 1; }

frontend/node_modules: frontend/package-lock.json
	cd frontend && npm ci --silent
	touch $@

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(call install,.venv) --editable '.[dev]'
	touch $@

$(NEWEST)/.installed: $(READY)
	python="$$($(PYTHON) tests/walks/pythons.py)" && "$$python" -m venv $(NEWEST)
	$(call install,$(NEWEST)) --editable '.[postgres]' 'django>=6.1' hypothesis pytest-django pytest-xdist
	touch $@
