# .venv has its own ROS, which must not meet a sourced install.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
ifdef ROS_DISTRO
unexport LD_LIBRARY_PATH ROS_DISTRO
endif

SEED ?= 100000
READY := .venv/ready

.PHONY: demo test lint setup

demo: $(READY)
	@.venv/bin/pi05 up prompt:="clean the kitchen" seed:=$(SEED) exit_when_done:=true video:=out/demo.mp4

test: $(READY)
	.venv/bin/python -m pytest -m "not live" --numprocesses logical --maxprocesses 4 --dist worksteal
	.venv/bin/python -m pytest -m live

lint: $(READY)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

setup: $(READY)

$(READY): .python-version requirements/lock.txt requirements/no-deps.txt CMakeLists.txt setup.py pyproject.toml scripts/pi05 $(wildcard action/*.action msg/*.msg srv/*.srv launch/*.py)
	@scripts/setup.sh
	@touch $@
