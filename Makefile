PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
BENCHMARKS := closed_loop robustness scenes faults soak replay live training own_rig unseen_rigs recordings paper adaptation tradeoff commands devices speed stock_camera

.PHONY: demo test bench lock

demo: .venv/extras-cpu,ros,sim
	$(BIN)/pc3 run cartpole --animation out/cartpole.gif --report out/cartpole.html

test: .venv/extras-cpu,ros,sim,train,dmc,gym,dev .venv/gpu-wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q ros_ws/src  # or each node that a test starts may compile it again
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --ignore tests/ros
	$(BIN)/python -m pytest tests/ros  # alone, because they run on the wall clock

bench: .venv/extras-cpu,ros,sim,train,dmc,gym,dev,peers
	status=0; for name in $(BENCHMARKS); do $(BIN)/python -m benchmarks.$$name || status=1; done; exit $$status

# Records the versions that are in .venv now.
lock: .venv/extras-cpu,ros,sim,train,dmc,gym,dev,peers
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/extras-%: pyproject.toml setup.py constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	$(if $(findstring dmc,$*),$(BIN)/pip install --quiet --constraint constraints.txt --no-deps dm_control)
	touch $@

# Kept apart, because it and onnxruntime overwrite each other. One test runs against it.
.venv/gpu-wheel: constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-deps --upgrade --target $@ onnxruntime-gpu$$(sed -n 's/^onnxruntime==/==/p' constraints.txt)
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 12) <= sys.version_info < (3, 15) else "Python 3.12 to 3.14 is needed: make PYTHON=...")'
	$(PYTHON) -m venv .venv
