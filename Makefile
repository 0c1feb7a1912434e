UV := .tools/uv/bin/uv
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/node_modules/.bin:$(PATH)
export CDK_DISABLE_CLI_TELEMETRY := true
# The tests start many Python processes, which would each compile the same modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-quick test-long lint test-servers bench bench-sources pins

setup: .venv/.installed node_modules/.installed

demo: .venv/.installed
	@.venv/bin/python -m examples.demo

test: setup lint
	.venv/bin/pytest -q -n 2 --dist loadfile

test-quick: .venv/.installed
	.venv/bin/pytest -q -n 2 --dist loadfile -m "not servers and not slow" \
		tests/comparison tests/engine tests/formats tests/checks tests/connectors/toy

test-long: setup
	.venv/bin/pytest -q -n 2 --dist loadfile -m "long and not servers"

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports
	.venv/bin/mypy

test-servers: setup
	for script in tests/servers/install-*.sh; do bash $$script || exit; done
	.venv/bin/pytest -q -n 2 --dist loadfile -m servers

bench: .venv/.installed
	bash benchmarks/run.sh $(ARGS)

bench-sources: .venv/.installed
	for server in postgres mariadb openssh; do bash tests/servers/install-$$server.sh || exit; done
	bash benchmarks/run.sh small
	for name in postgres mysql sftp_download lake_tables; do .venv/bin/python -m benchmarks.$$name || missed=1; done; exit $$missed

pins: $(UV)
	bash requirements/compile.sh

$(UV):
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv==0.13.15

.venv/.installed: pyproject.toml requirements/dev.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python python3 .venv
	$(UV) pip install --quiet --python .venv -r requirements/dev.txt -e .
	@touch $@

node_modules/.installed: package-lock.json
	npm ci --no-audit --no-fund --loglevel error
	@touch $@
