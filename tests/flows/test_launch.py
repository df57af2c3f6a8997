"""`relsmart run` and the importable flow, as real processes."""

import json
import signal
import sys
from contextlib import ExitStack

import httpx
import pytest

import relsmart
from prefect_servers import LOGIN, write_spec
from processes import BIN, PATIENCE, kill_tree, silent_port, wait_for, wait_while_running
from relsmart_flows.recording import NewRun, recording
from relsmart_flows.server import temporary_server
from toys import assert_same_tables

RELSMART = BIN / "relsmart"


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
from relsmart.api.session import Session
from relsmart_flows.launch import _lasting_interrupts

class Unlucky:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

with pytest.raises(KeyboardInterrupt), _lasting_interrupts(Session("small")):
    Unlucky()
""")
    assert done.stderr == ""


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


def test_a_configured_server_records_a_failed_run(sandbox, prefect_server):
    spec = write_spec(sandbox)
    (sandbox.root / "break").touch()
    (sandbox.work / "prefect.toml").write_text(f'api.url = "{prefect_server.server.api_url}"')
    refused = sandbox.run(RELSMART, "run", spec, "--out", "out")
    done = sandbox.run(RELSMART, "run", spec, "--out", "out", PREFECT_API_AUTH_STRING=LOGIN)

    (run,) = [run for run in prefect_server.read("flow_runs") if run["parameters"].get("out") == f"{sandbox.work}/out"]

    def read(kind):
        return prefect_server.read(kind, flow_runs={"id": {"any_": [run["id"]]}})

    states = {"plan": "COMPLETED", "sample": "COMPLETED", "aggregate": "COMPLETED", "fit": "COMPLETED"}
    wait_for(lambda: {t["name"].partition("-")[0]: t["state_type"] for t in read("task_runs")} == states, "the tasks")
    (artifact,) = read("artifacts")

    assert refused.returncode == 2
    assert "PREFECT_API_AUTH_STRING" in refused.stderr
    assert done.returncode == 1
    assert "errors.parquet" in done.stdout
    assert run["state_type"] == "FAILED"
    assert "as asked" in run["state"]["message"]
    assert (artifact["key"], artifact["type"]) == ("relsmart-fits", "markdown")
    assert "erm" in artifact["data"]


@pytest.mark.parametrize(("loss", "status"), [("frozen", 0), ("refusing", 1)])
def test_a_run_that_loses_its_server_prints_its_results(sandbox, prefect_server, link, loss, status):
    """Prefect's own retries take minutes, far longer than a test waits."""
    spec = write_spec(sandbox)
    (sandbox.root / "hold").touch()
    link.up()
    env = prefect_server.env | {"PREFECT_API_URL": f"{link.url}/api"}
    run = sandbox.start(RELSMART, "run", spec, "--out", "out", "--workers", "1", **env)
    wait_while_running(run, (sandbox.root / "held").exists)
    with ExitStack() as stack:
        if loss == "frozen":
            stack.enter_context(prefect_server.frozen())
        else:
            link.down()
            (sandbox.root / "break").touch()
        (sandbox.root / "hold").unlink()
        wait_for(lambda: run.poll() is not None, run.log.read_text)

    output = run.log.read_text()
    assert (run.returncode, sandbox.processes()) == (status, []), output
    assert "errors.parquet" in output
    assert "did not record the end of this run" in output
    assert "httpx" not in output


def test_an_interrupted_stage_is_recorded_as_a_crash(prefect_server, monkeypatch):
    for name, value in prefect_server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("relsmart_flows.recording._INTERRUPTED_SECONDS", PATIENCE)
    with pytest.raises(KeyboardInterrupt), recording(NewRun("interrupted", {}), verbose=False) as flow_run:
        flow_run.stage("sample", lambda: signal.raise_signal(signal.SIGINT))
    (run,) = prefect_server.read("flow_runs", flows={"name": {"any_": ["interrupted"]}})
    assert run["state_type"] == "CRASHED"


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
