"""`relsmart run` and the importable flow, as real processes."""

import json
import signal
import sys

import httpx
import pytest

import relsmart
from processes import BIN, Sandbox, kill_tree, silent_port, wait_for, wait_while_running
from relsmart_flows.server import temporary_server
from toys import assert_same_tables

RELSMART = BIN / "relsmart"

# A learner that the test can hold up or break, through files in the folder that SWITCHES names.
PLUGIN = """
import os, pathlib, time

class Memory:
    seconds = 1e-4

    def fit(self, points, labels):
        if folder := os.environ.get("SWITCHES"):
            switches = pathlib.Path(folder)
            if (switches / "break").exists():
                raise ZeroDivisionError("as asked")
            doomed = "DOOMED" in os.environ
            while (switches / "hold").exists() or doomed:
                (switches / ("doomed" if doomed else "held")).touch()
                time.sleep(0.05)
        self.known = dict(zip(points, labels))

    def predict(self, points):
        return [self.known.get(point, 0) for point in points]
"""
SPEC = """
problem = "thresholds"
n = 6
m = [1, 2, 3, 4, 5, 6]
learners = ["erm", "mine.py:Memory"]
certifiers = []
trials = 500
sampler = "literal"
"""


def write_spec(sandbox):
    folder = sandbox.root / "spec"
    folder.mkdir()
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "spec.toml").write_text(SPEC)
    sandbox.env["SWITCHES"] = str(sandbox.root)
    return folder / "spec.toml"


def test_help_imports_neither_prefect_nor_ray(sandbox):
    sandbox.python("import sys, relsmart_flows.cli; assert not {'prefect', 'ray'} & set(sys.modules)")


def test_no_signal_leaves_a_process_and_the_resumed_run_equals_an_inline_one(sandbox):
    spec = write_spec(sandbox)
    inline = relsmart.run(spec, sandbox.root / "inline", inline=True)
    hold, held = sandbox.root / "hold", sandbox.root / "held"
    command = RELSMART, "run", spec, "--out", "out", "--workers", "2"
    sandbox.env["http_proxy"] = f"http://127.0.0.1:{silent_port()}"  # dead, so it must not be used
    hold.touch()

    def starting():
        return sandbox.pids_of("raylet")

    moments = [
        (signal.SIGKILL, starting),
        (signal.SIGINT, starting),
        (signal.SIGTERM, held.exists),
        (signal.SIGKILL, held.exists),
    ]
    for number, moment in moments:
        held.unlink(missing_ok=True)
        run = sandbox.start(*command)
        wait_while_running(run, moment)
        if moment != starting:
            assert all(host.is_loopback for _, host, _ in sandbox.listeners())
            port = sandbox.port_of("temporary")
            assert httpx.post(f"http://127.0.0.1:{port}/api/flows/count", trust_env=False).status_code == 401
        run.send_signal(number)
        wait_for(lambda run=run: run.poll() is not None, run.log.read_text)
        if number == signal.SIGKILL:
            sandbox.wait_until_empty()
        else:
            assert (run.returncode, sandbox.processes()) == (130, [])
            assert "Traceback" not in run.log.read_text()

    hold.unlink()
    done = sandbox.run(*command)
    assert done.returncode == 0, done.stderr
    assert all("cells" in line for line in done.stderr.splitlines()), done.stderr  # progress, and no chatter
    assert not sandbox.processes()
    assert not [*sandbox.tmp.iterdir(), *sandbox.home.glob(".prefect"), *sandbox.home.glob(".ray")]
    assert inline.errors.height == 12
    assert_same_tables(relsmart.load(sandbox.work / "out"), inline)


def test_an_interrupt_that_lands_in_a_finalizer_still_ends_the_run_quietly(sandbox):
    """Python reports and drops whatever a finalizer raises, and every import runs some."""
    done = sandbox.python("""
import signal, pytest
from relsmart.session import Session
from relsmart_flows.launch import _lasting_interrupts

class Unlucky:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

with pytest.raises(KeyboardInterrupt), _lasting_interrupts(Session("small")):
    Unlucky()
""")
    assert done.stderr == ""


def test_an_interrupt_waits_until_prefect_is_imported(sandbox):
    """Python wraps what `__set_name__` raises, and Prefect's import prints the wrapped error and goes on."""
    script = """
import signal, sys
from relsmart_flows.cli import main

class Unlucky:
    def __set_name__(self, *_):
        signal.raise_signal(signal.SIGINT)

def watch(event, arguments):
    if event == "import" and arguments[0] == "prefect.blocks.system":
        type("Model", (), {"field": Unlucky()})

sys.addaudithook(watch)
main(["run", "small"])
"""
    done = sandbox.run(sys.executable, "-c", script)
    assert (done.returncode, sandbox.processes()) == (130, [])
    assert done.stderr.startswith("Interrupted."), done.stderr


def test_logs_reach_a_slow_server_before_it_is_stopped(sandbox):
    done = sandbox.python("""
import logging, threading, psutil
from relsmart_flows.server import temporary_server
from relsmart_flows.settings import command_line_prefect, connected

with command_line_prefect(verbose=False), temporary_server("a:b", verbose=False) as server:
    from prefect.logging.handlers import APILogHandler

    server.wait()
    _, process = psutil.Process().children(recursive=True)
    with connected(server):
        process.suspend()
        run = "00000000-0000-4000-8000-000000000000"
        APILogHandler().emit(logging.makeLogRecord({"name": "test", "msg": "late", "levelno": 20, "flow_run_id": run}))
        threading.Timer(4, process.resume).start()
    print(process.status() != psutil.STATUS_STOPPED)
""")
    assert (done.stdout, done.stderr) == ("True\n", "")


def test_the_temporary_server_outlasts_a_signal_to_the_whole_job(sandbox, monkeypatch):
    monkeypatch.setattr("os.environ", sandbox.env)
    with temporary_server("a:b", verbose=False) as server:
        server.wait()
        supervisor, process = sandbox.processes()
        supervisor.terminate()
        process.terminate()
        assert not server.process.ended(timeout=2)
        server.wait()
    assert not sandbox.processes()


def test_a_cluster_loses_a_node_and_needs_no_plugin_file(sandbox):
    spec = write_spec(sandbox)
    inline = relsmart.run(spec, sandbox.root / "inline", inline=True)
    address = sandbox.ray_head(cpus=1)
    doomed = sandbox.ray_node(address, cpus=2, DOOMED="1")
    (sandbox.root / "hold").touch()

    run = sandbox.start(RELSMART, "run", spec, "--out", "out", "--address", address)
    wait_while_running(run, (sandbox.work / "out").exists)
    (spec.parent / "mine.py").unlink()
    wait_while_running(run, (sandbox.root / "doomed").exists)
    kill_tree(doomed)
    (sandbox.root / "hold").unlink()

    wait_for(lambda: run.poll() is not None, run.log.read_text)
    assert run.returncode == 0, run.log.read_text()
    assert_same_tables(relsmart.load(sandbox.work / "out"), inline)


def test_a_configured_server_records_a_failed_run(sandbox, tmp_path_factory, monkeypatch):
    spec = write_spec(sandbox)
    (sandbox.root / "break").touch()
    with Sandbox(tmp_path_factory.mktemp("server")) as elsewhere:
        monkeypatch.setattr("os.environ", elsewhere.env)
        with temporary_server("me:secret", verbose=False) as server:
            (sandbox.work / "prefect.toml").write_text(f'api.url = "{server.api_url}"')
            server.wait()
            refused = sandbox.run(RELSMART, "run", spec, "--out", "out")
            done = sandbox.run(RELSMART, "run", spec, "--out", "out", PREFECT_API_AUTH_STRING="me:secret")

            def read(kind):
                url = f"{server.api_url}/{kind}/filter"
                return httpx.post(url, auth=("me", "secret"), trust_env=False).json()

            wait_for(lambda: len(read("task_runs")) == 4, "the task runs to be recorded")
            tasks, (run,), (artifact,) = read("task_runs"), read("flow_runs"), read("artifacts/latest")

    assert refused.returncode == 2
    assert "PREFECT_API_AUTH_STRING" in refused.stderr
    assert done.returncode == 1
    assert "errors.parquet" in done.stdout
    assert run["state_type"] == "FAILED"
    assert "as asked" in run["state"]["message"]
    assert {task["name"].partition("-")[0] for task in tasks} == {"plan", "sample", "aggregate", "fit"}
    assert (artifact["key"], artifact["type"]) == ("relsmart-fits", "markdown")
    assert "erm" in artifact["data"]


@pytest.mark.parametrize(
    "options", [["--workers", "0"], ["--address", f"127.0.0.1:{silent_port()}"]], ids=["0", "away"]
)
def test_bad_engine_options_exit_2(sandbox, options):
    done = sandbox.run(RELSMART, "run", "small", *options)
    assert done.returncode == 2
    assert options[1] in done.stderr


def test_the_flow_is_safe_inside_a_users_flow_that_has_no_server(sandbox):
    (sandbox.work / "theirs.py").write_text("""
import json, httpx, pytest, relsmart
from prefect import flow, get_client
from relsmart_flows import sweep

@flow
def theirs():
    with pytest.raises(relsmart.InputError, match="Did you mean 'small'"):
        sweep("smal")
    spec = {"problem": "minority", "beta": 0.5, "m": [10, 20], "learners": "erm", "trials": 256}
    spec["sweep"] = [{"n": 10**40}, {"n": 10**4, "certifiers": [lambda sample: 1.0]}]  # neither fits in JSON
    results = sweep(spec, "out")
    with get_client(sync_client=True) as client:
        analytics = client.request("GET", "/admin/settings").json()["server"]["analytics_enabled"]
        stranger = httpx.post(f"{client.api_url}flows/count", trust_env=False).status_code
    print(json.dumps([results.errors["m"].to_list(), analytics, stranger]))

theirs()
""")
    done = sandbox.run(sys.executable, "theirs.py")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[10, 20, 10, 20], False, 401]
    sandbox.wait_until_empty()
