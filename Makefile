IN_VENV := . .venv/bin/activate &&
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: setup test demo lint clean

# Messages are rebuilt only when a definition has changed.
setup: .venv/installed
	@$(IN_VENV) python tools/build_messages.py

.venv/installed: setup.py requirements.txt tools/make_venv.sh
	tools/make_venv.sh
	@touch $@

# The tests have no network, so the camera model is fetched first.
test: setup
	$(IN_VENV) mrl model fetch
	$(IN_VENV) pytest --numprocesses 2 --dist loadfile

demo: setup
	$(IN_VENV) mrl demo

lint: setup
	$(IN_VENV) ruff check && ruff format --check
	$(IN_VENV) mypy
	$(IN_VENV) lint-imports --no-logo

clean:
	rm -rf .venv mrl_ros.egg-info
