PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo install lint check-exports test export docs

# $(call environment,FOLDER,REQUIREMENT): a virtual environment with the versions in constraints.txt
environment = $(PYTHON) -m venv $(1) && $(1)/bin/pip install --quiet -c constraints.txt uv \
	&& $(1)/bin/uv pip install --quiet --compile-bytecode --python $(1) -c constraints.txt -e '$(2)' && touch $(1)/installed

.venv-core/installed: pyproject.toml constraints.txt
	$(call environment,.venv-core,.)

.venv/installed: pyproject.toml constraints.txt
	$(call environment,.venv,.[train$(comma)notebooks$(comma)jxl$(comma)lpips$(comma)video$(comma)dev])

comma := ,

demo: .venv-core/installed
	.venv-core/bin/reflectfast remove data/window.jpg -o outputs/window.jpg --side-by-side --overwrite

install: .venv/installed

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

export: install
	.venv/bin/nbdev-clean
	.venv/bin/python tools/export.py

check-exports: install
	.venv/bin/python tools/export.py --check

test: lint check-exports
	OMP_NUM_THREADS=1 .venv/bin/nbdev_test
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist loadfile

# Needs quarto on the PATH; environment.yml installs it.
docs: install
	.venv/bin/nbdev-docs
