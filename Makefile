PYTHON ?= python3
VENV ?= .venv
RAY_VERSIONS ?= 2.52.0 2.61.0
BIN := $(VENV)/bin

# The tests start hundreds of processes, each of which would otherwise compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-ray check bench soak pins

run: $(VENV)/.run
	@$(BIN)/relsmart run $(ARGS)

test: check
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

check: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(ARGS)

soak: $(VENV)/.test
	$(BIN)/python tests/soak.py $(ARGS)

# Each Ray gets an environment of its own. The other pins stay, apart from click's, which old Rays restrict.
test-ray: $(BIN)/uv
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	grep -v -e '^ray==' -e '^click==' constraints.txt > "$$scratch/pins"; \
	for version in $(RAY_VERSIONS); do \
		$(BIN)/uv venv --quiet --python $(BIN)/python "$$scratch/$$version"; \
		$(BIN)/uv pip install --quiet --python "$$scratch/$$version" --compile-bytecode --constraint "$$scratch/pins" \
			--editable . pytest "ray==$$version"; \
		"$$scratch/$$version/bin/pytest" tests/pipeline/execution/test_ray_engine.py $(ARGS); \
	done

# One version of each package for all Pythons: another NumPy may draw other numbers from the same seed.
pins: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --fork-strategy fewest \
		--no-header --no-annotate --quiet $(ARGS) --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "Use Python 3.11 to 3.14: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# Without compiled bytecode, Ray and Prefect take several times longer to start.
$(VENV)/.run $(VENV)/.test $(VENV)/.bench: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing into $(VENV)"
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt \
		--editable '.$(if $(filter-out run,$*),[$*])'
	@touch $@
