"""Keeps the tests off the network and away from the developer's own Ray and Prefect."""

import os
import tempfile

import pytest

from processes import Sandbox

for name in [name for name in os.environ if name.startswith(("PREFECT_", "RAY_"))]:
    del os.environ[name]

_PREFECT_HOME = tempfile.TemporaryDirectory(prefix="relsmart-tests-")
os.environ.update(
    DO_NOT_TRACK="1",
    PREFECT_HOME=_PREFECT_HOME.name,
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
)


def pytest_unconfigure():
    _PREFECT_HOME.cleanup()


@pytest.fixture
def sandbox(tmp_path):
    """A place to run real processes with the product's own defaults."""
    with Sandbox(tmp_path) as sandbox:
        yield sandbox
