PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = runs/demo

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/python scripts/transfer.py push-embodiment --out $(DEMO)
	@test -f $(DEMO)/demo.gif \
		|| $(BIN)/python scripts/evaluate.py $(DEMO) --episodes 4 --video $(DEMO)/demo.gif > /dev/null \
		|| echo "No animation yet: do as the line above says, then run 'make demo' again."
	@echo "The table is in $(DEMO)/results.json."
	@test ! -f $(DEMO)/demo.gif || echo "Expert and learner, side by side: $(DEMO)/demo.gif"

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml setup.py constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml setup.py constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ $(VENV)/.installed
