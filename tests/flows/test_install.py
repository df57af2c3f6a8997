"""The package as users get it: installed outside the checkout, with its declared dependencies alone."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from itertools import pairwise

import httpx
import polars as pl
import pytest
from filelock import FileLock

from processes import BIN, ROOT, wait_for, wait_for_match, wait_while_running

SOURCES = ("pyproject.toml", "README.md", "LICENSE", "flows", "pipeline", "relsmart_core")
NIGHT = """
problem = "minority"
n = [1e12, 1e14, 1e16, 1e18, 1e20]
beta = [0.35, 0.4, 0.45, 0.5]
learners = "erm"
certifiers = "repeat"
precision = 0.04
blowup.tolerance = 0.2
"""


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def install(environment, *arguments):
    call(BIN / "uv", "venv", "--clear", "--python", sys.executable, environment, cwd=environment.parent)
    call(BIN / "uv", "pip", "install", "--python", environment, *arguments, cwd=environment.parent)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with a copy of the source, and an environment made from its wheel. Parallel runs share it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "installed"
    with FileLock(f"{folder}.lock"):
        if not (folder / "wheel" / "bin" / "relsmart").exists():
            (folder / "source").mkdir(parents=True, exist_ok=True)
            for path in filter(os.path.exists, (ROOT / name for name in SOURCES)):
                if path.is_dir():
                    skip = shutil.ignore_patterns("__pycache__")
                    shutil.copytree(path, folder / "source" / path.name, ignore=skip, dirs_exist_ok=True)
                else:
                    shutil.copy(path, folder / "source")
            call(BIN / "uv", "build", "--wheel", "--python", sys.executable, "-o", "dist", "source", cwd=folder)
            tested = {f"{package.name}=={package.version}\n" for package in metadata.distributions()}
            (folder / "tested.txt").write_text("".join(tested))
            install(folder / "wheel", "--constraints", "tested.txt", *(folder / "dist").glob("*.whl"))
    return folder


def add_lookalikes(folder):
    """Prefect users have modules with the names of our source folders."""
    (folder / "flows").mkdir()
    for path in ("pipeline.py", "flows/__init__.py"):
        (folder / path).write_text("raise SystemExit('the user\\'s own module was imported')")


def test_the_wheel_runs_the_main_job(installed, sandbox):
    add_lookalikes(sandbox.work)
    done = sandbox.run(installed / "wheel" / "bin" / "relsmart", "run", "--set", "n=1e60,1e80,1e100")
    assert done.returncode == 0, done.stderr
    results = sandbox.work / "results" / "theorem-3.1"
    fits = pl.read_parquet(results / "fits.parquet").filter(learner="oig", certifier="repeat")
    assert fits["beta"].to_list() == [0.05, 0.075, 0.1, 0.12]
    assert fits["exponent"].to_list() == pytest.approx(fits["predicted"].to_list(), abs=0.05)
    assert (results / "blowup.png").exists()
    assert not sandbox.processes()


def test_a_git_url_runs_the_main_job(installed, sandbox):
    repository = shutil.copytree(installed / "source", sandbox.root / "repository")
    git = "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    for step in (["init"], ["add", "."], ["commit", "-m", "Copy the source"]):
        call(*git, *step, cwd=repository)
    environment = sandbox.root / "environment"
    install(environment, "--no-deps", f"git+{repository.as_uri()}")
    # The dependencies come from the wheel's environment, further down the import path.
    (ours,), (borrowed,) = (root.glob("lib/*/site-packages") for root in (environment, installed / "wheel"))
    (ours / "borrowed.pth").write_text(str(borrowed))
    assert (ours / "relsmart" / "presets" / "small.toml").exists()

    add_lookalikes(sandbox.work)
    done = sandbox.run(environment / "bin" / "relsmart", "run", "small")
    assert done.returncode == 0, done.stderr
    fits = pl.read_parquet(sandbox.work / "results" / "small" / "fits.parquet")
    assert fits.filter(learner="oig")["exponent"].item() == pytest.approx(2, abs=0.15)


def test_a_schedule_fires_refines_and_survives_a_kill(installed, sandbox):
    add_lookalikes(sandbox.work)
    (sandbox.work / "night.toml").write_text(NIGHT)
    relsmart = installed / "wheel" / "bin" / "relsmart"
    assert sandbox.run(relsmart, "run", "night.toml", "--out", "out", "--inline").returncode == 0
    every_other_second = "* * * * * */2"
    command = relsmart, "schedule", "night.toml", "--out", "out", "--cron", every_other_second, "--workers", "1"

    def start(budget):
        process = sandbox.start(*command, "--budget", budget)
        return process, *wait_for_match(process, r"UI is at (\S+)\. Its password is the text in (.+)\n")

    def said(process, words, times):
        wait_while_running(process, lambda: process.log.read_text().count(words) >= times)

    def nights():
        history = pl.read_parquet((sandbox.work / "out" / "history.parquet").read_bytes())
        return history.with_columns(width=pl.col("hi") - pl.col("lo")).partition_by("run")[1:]

    first, _, _ = start("1s")
    said(first, "Run ended: Completed", 1)
    said(first, "Run started", 2)
    wait_while_running(first, lambda: list((sandbox.work / "out" / "locks").glob("*.json")))
    first.kill()
    sandbox.wait_until_empty()
    (one,) = nights()

    second, url, login_file = start("7s")
    rival = sandbox.run(*command)
    assert rival.returncode == 2
    assert "already running" in rival.stderr
    said(second, "Skipped", 1)
    # Only complete rounds show, and on a busy machine one budget may not be enough for the next.
    wait_while_running(second, lambda: nights()[-1]["rounds"][0] > one["rounds"][0])
    *earlier_nights, two = nights()
    said(second, "Run ended: Completed", len(earlier_nights))
    login = (sandbox.root / login_file).read_text()
    assert (sandbox.root / login_file).stat().st_mode & 0o077 == 0
    assert login.partition(":")[2] not in first.log.read_text() + second.log.read_text()
    assert all(host.is_loopback for _, host, _ in sandbox.listeners())
    with httpx.Client(base_url=url, trust_env=False) as client:
        assert "<html" in client.get("/", follow_redirects=True).text
        assert client.post("/api/flow_runs/filter").status_code == 401
        client.auth = tuple(login.split(":"))
        started = {
            "flow_runs": {"state": {"type": {"not_any_": ["SCHEDULED", "CANCELLED"]}}},
            "sort": "EXPECTED_START_TIME_ASC",
        }
        runs = client.post("/api/flow_runs/filter", json=started).json()[:3]
        artifacts = client.post("/api/artifacts/filter").json()
    second.terminate()
    wait_for(lambda: second.poll() is not None, second.log.read_text)
    assert (second.returncode, sandbox.processes()) == (130, [])

    assert [run["state_type"] for run in runs] == ["COMPLETED", "CRASHED", "COMPLETED"]
    assert [run["parameters"]["budget"] for run in runs] == ["1s", "1s", "7s"]
    assert all(earlier["end_time"] <= later["start_time"] for earlier, later in pairwise(runs))
    assert {runs[0]["id"], runs[2]["id"]} <= {artifact["flow_run_id"] for artifact in artifacts}
    assert two["trials"].sum() > one["trials"].sum()
    assert (two["width"] < one["width"]).any()
