"""Time a command in a scratch home, with Ray's and Prefect's contacts with the outside turned off."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import relsmart

RELSMART = str(Path(sys.executable).with_name("relsmart"))
_QUIET = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    "PREFECT_LOGGING_LEVEL": "ERROR",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
}
# A process's peak memory starts from its parent's, so a small one starts the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "ray_bootstrap_config.yaml").write_text("{}")  # or Ray probes cloud metadata addresses
        yield Path(name)


def environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "RAY_", "XDG_"))}
    return inherited | _QUIET | {"HOME": str(home), "PYTHONPATH": str(Path(__file__).parent.resolve())}


def timed(home: Path, *command: object) -> Cost:
    """The wall time, the largest process's peak memory, and the standard output."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, cwd=home, env=environment(home), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    seconds, peak = map(float, done.stderr.split()[-2:])
    return Cost(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), done.stdout)


def run_inline(spec: dict) -> "relsmart.Results":
    with scratch() as home:
        return relsmart.run(spec, home / "out", inline=True)


def python(home: Path, code: str) -> Cost:
    return timed(home, sys.executable, "-c", code)
