# Each target installs what it needs. CMAKE_OPTIONS and BENCH_OPTIONS are passed on.

BUILD ?= build
PYTHON ?= python3
VENV ?= .venv
PYTHON_OPTIONS = -DALULA_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(VENV))/bin/python
AIRFRAME ?= presets/airframes/crazyflie.toml
ALULA := $(BUILD)/bin/alula
JOBS ?= $(shell nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
# Another version formats differently. scripts/tidy picks its tool likewise.
CLANG_FORMAT ?= $$(command -v clang-format-14 || echo clang-format)
CXX_FILES = $(shell find include src cli python tests benchmarks examples fuzz \
              \( -name 'build*' -o -name templates \) -prune -o \
              \( -name '*.[ch]' -o -name '*.cpp' \) -print 2>/dev/null)
JS_FILES = $(shell find src -name '*.js')

.PHONY: program python wheel demo test bench bench-peers lint format install clean configure configure-python
.PHONY: test-packages bench-flights bench-identify bench-returns bench-head-starts
.PHONY: gpu-kit check-gpu
.NOTPARALLEL:

## Builds build/bin/alula.
program: configure
	cmake --build $(BUILD) -j $(JOBS) --target alula_program

## Builds the Python package in place. Use it with PYTHONPATH=build/python.
python: configure-python
	cmake --build $(BUILD) -j $(JOBS) --target alula_python

## Builds a wheel in dist/ that holds all the C++ libraries that it needs.
wheel: $(VENV)/installed
	scripts/system-packages build
	$(VENV)/bin/pip install --quiet --disable-pip-version-check auditwheel patchelf
	rm -rf $(BUILD)/wheel dist/alula-*.whl
	$(VENV)/bin/pip wheel --disable-pip-version-check --no-deps --wheel-dir $(BUILD)/wheel .
	PATH="$(abspath $(VENV))/bin:$$PATH" auditwheel repair --wheel-dir dist $(BUILD)/wheel/*.whl

## From an airframe to a trained flight controller, its C and a report. AIRFRAME names your own.
demo: program
	rm -rf $(BUILD)/demo
	$(ALULA) train multirotor --set env.airframe="$(AIRFRAME)" --seed 1 --out $(BUILD)/demo/run
	$(ALULA) eval $(BUILD)/demo/run --episodes 1000
	$(ALULA) export $(BUILD)/demo/run --format c --out $(BUILD)/demo/firmware
	$(ALULA) report $(BUILD)/demo/run --out $(BUILD)/demo/report.html

## Runs every test.
test: test-packages configure-python
	cmake --build $(BUILD) -j $(JOBS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure
	ALULA_PROGRAM=$(abspath $(ALULA)) ALULA_BUILD_DIR=$(abspath $(BUILD)) \
	  PYTHONPATH=$(abspath $(BUILD))/python $(VENV)/bin/pytest

## Builds what check-gpu runs, to be carried to a machine with a GPU.
gpu-kit:
	scripts/system-packages build cuda
	cmake --preset cuda --log-level=WARNING $(CMAKE_OPTIONS)
	cmake --build build-cuda -j $(JOBS) --target test_cuda bench_gpu
	scripts/gpu-kit build-cuda build-gpu-kit

## Tests and times the CUDA back end on a real GPU.
check-gpu:
	[ -d build-gpu-kit ] || $(MAKE) gpu-kit
	export LD_LIBRARY_PATH="build-gpu-kit:$$LD_LIBRARY_PATH" && \
	  build-gpu-kit/test_cuda --gtest_filter='-StandIn*' --gtest_brief=1 && build-gpu-kit/bench_gpu

## Times the workloads. BENCH_OPTIONS="sac-64 --repeats 3" picks among them.
bench: configure
	scripts/system-packages python
	cmake --build $(BUILD) -j $(JOBS) --target benchmarks
	$(PYTHON) benchmarks/speed.py --build $(BUILD) $(BENCH_OPTIONS)
	$(BUILD)/bin/bench_quadrotor_speed
	$(BUILD)/bin/bench_policy_step

## Times the workloads beside RLtools, Stable-Baselines3 and SBX, which it installs under build/.
bench-peers: configure
	scripts/system-packages python
	cmake --build $(BUILD) -j $(JOBS) --target benchmarks
	$(PYTHON) benchmarks/peer_speed.py --build $(BUILD) $(BENCH_OPTIONS)

## Compares returns on MuJoCo at equal wall time. It installs the tasks and SBX under build/.
bench-returns: python $(BUILD)/returns-env/installed
	cmake --build $(BUILD) -j $(JOBS) --target alula_program bench_process
	PYTHONPATH=$(abspath $(BUILD))/python \
	  $(BUILD)/returns-env/bin/python benchmarks/equal_time.py --build $(BUILD) $(BENCH_OPTIONS)

$(BUILD)/returns-env/installed: $(VENV)/installed
	$(VENV)/bin/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check 'gymnasium[mujoco,box2d]' sbx-rl==0.28.0
	touch $@

## Measures hindsight, demonstrations or fine-tuning. It installs the tasks under build/.
bench-head-starts: python $(BUILD)/robotics-env/installed
	PYTHONPATH=$(abspath $(BUILD))/python \
	  $(BUILD)/robotics-env/bin/python benchmarks/head_starts.py $(BENCH_OPTIONS)

# The Fetch tasks fail an assertion under MuJoCo 4.
$(BUILD)/robotics-env/installed: $(VENV)/installed
	$(VENV)/bin/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check gymnasium-robotics 'mujoco<3.12' tqdm
	touch $@

## Flies the exported multirotor controller in RotorPy, which it installs under build/.
bench-flights: program $(BUILD)/flights-env/installed
	$(BUILD)/flights-env/bin/python benchmarks/flights.py --build $(BUILD) $(BENCH_OPTIONS)

## Identifies RotorPy's vehicles from noisy logs, and compares the results with the truth.
bench-identify: program $(BUILD)/flights-env/installed
	$(BUILD)/flights-env/bin/python benchmarks/identification.py --build $(BUILD) $(BENCH_OPTIONS)

# Its vehicles and its controller need none of its other dependencies.
$(BUILD)/flights-env/installed:
	scripts/system-packages python
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check numpy scipy
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps rotorpy==3.0.0
	touch $@

## Builds the manual as a site in build/site, without the C++ build. A broken link fails it.
.PHONY: docs
docs: $(BUILD)/docs-env/installed
	scripts/system-packages docs
	$(BUILD)/docs-env/bin/mkdocs build --site-dir $(abspath $(BUILD))/site

$(BUILD)/docs-env/installed: requirements-docs.txt
	scripts/system-packages python
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r requirements-docs.txt
	touch $@

lint: $(VENV)/installed
	scripts/system-packages build lint
	cmake --preset lint --log-level=WARNING $(PYTHON_OPTIONS) $(CMAKE_OPTIONS)
	@$(CLANG_FORMAT) --dry-run --Werror $(CXX_FILES) $(JS_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	JOBS=$(JOBS) scripts/tidy

format: $(VENV)/installed
	scripts/system-packages lint
	@$(CLANG_FORMAT) -i $(CXX_FILES) $(JS_FILES)
	$(VENV)/bin/ruff check --select I --fix
	$(VENV)/bin/ruff format

## Installs the program, the library and its headers, under PREFIX if that is given.
install: program
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

clean:
	rm -rf $(BUILD) build-lint build-debug build-sanitize build-tsan build-fuzz

# Before CMake configures, so that it finds MPI.
test-packages:
	scripts/system-packages test

configure:
	scripts/system-packages build
	cmake --preset release -B $(BUILD) --log-level=WARNING $(CMAKE_OPTIONS)

configure-python: $(VENV)/installed
	scripts/system-packages build
	cmake --preset release -B $(BUILD) --log-level=WARNING $(PYTHON_OPTIONS) $(CMAKE_OPTIONS)

$(VENV)/installed: requirements-dev.txt
	scripts/system-packages python
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch $@
