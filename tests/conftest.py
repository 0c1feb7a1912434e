"""Keeps every test away from real clouds, and makes property tests repeatable."""

import gc

import pytest
from hypothesis import HealthCheck, settings

from emulator.environment import isolate

isolate()
pytest.register_assert_rewrite(
    "tests.connectors.contract",
    "tests.connectors.read_contract",
    "tests.connectors.service_contracts",
    "tests.connectors.files.folders",
)

# moto and the CDK keep millions of objects, which the default thresholds would have walked again and again.
gc.set_threshold(50_000, 20, 100)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

pytest_plugins = ["tests.support.aws", "tests.support.command"]


def pytest_sessionfinish():
    gc.freeze()  # pytest would spend seconds collecting what the end of the process frees anyway.
