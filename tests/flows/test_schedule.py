"""The schedule's checks, missed runs, outages and rivals. test_install.py has one that really fires."""

import signal
import tomllib
from datetime import UTC, datetime, timedelta
from importlib import metadata

import httpx
import pytest
from moto.server import ThreadedMotoServer
from packaging.requirements import Requirement
from prefect import get_client
from prefect.settings import temporary_settings
from prefect.states import Running, Scheduled

from prefect_servers import write_spec
from processes import BIN, ROOT, silent_port, wait_for, wait_for_match, wait_while_running
from relsmart_core.errors import InputError
from relsmart_flows.deployment import Deployment
from relsmart_flows.flow import sweep
from relsmart_flows.runner import Runner
from relsmart_flows.schedule import _machine, next_time, schedule
from relsmart_flows.settings import connected

NIGHTLY = "0 2 * * *"


@pytest.fixture
def client(prefect_server):
    with connected(prefect_server.server), get_client(sync_client=True) as client:
        yield client


def nightly(name, machine="first"):
    return Deployment(sweep, name, NIGHTLY, "UTC", {"spec": "small"}, machine)


def add_run(client, found, days=0):
    when = datetime.now(UTC) + timedelta(days=days)
    return client.create_flow_run_from_deployment(found.id, state=Scheduled(scheduled_time=when)).id


def poll_once(runner):
    runner.serve(iter([False, True]).__next__)


def start(deployment, *, take_over=False):
    """A runner after its first look at the server, and what it has said."""
    said = []
    runner = Runner(deployment, said.append, take_over=take_over, verbose=False)
    poll_once(runner)
    return runner, said


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("relsmart_flows.runner._POLL_SECONDS", 0)
    monkeypatch.setattr("relsmart_flows.schedule._RETRY_SECONDS", 0)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"cron": "nightly"}, "cron = 'nightly'"),
        ({"cron": "0 25 * * *"}, "five fields"),
        ({"cron": "0 2 31 2 *"}, "no time to come"),
        ({"timezone": "Paris"}, "timezone = 'Paris'"),
        ({"budget": "soon"}, "budget = 'soon'"),
        ({"workers": 0}, "workers = 0"),
        ({"spec": "smal"}, "Did you mean 'small'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(change, words, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    request = {"spec": "small", "cron": "0 2 * * *", "timezone": "UTC", "out": tmp_path / "out"}
    with pytest.raises(InputError, match=words):
        schedule(**request | change)
    assert not list(tmp_path.iterdir())


def test_cron_fields_are_read_in_the_time_zone():
    before = datetime.now(UTC)
    upcoming = next_time("0 2 * * *", "Asia/Kolkata").astimezone(UTC)  # always 5:30 ahead
    assert (upcoming.hour, upcoming.minute) == (20, 30)
    assert before < upcoming <= datetime.now(UTC) + timedelta(days=1)


def test_only_the_tested_series_of_prefect_is_allowed():
    """The flows use private names of Prefect's, which any minor release may change."""
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (allowed,) = (needed.specifier for needed in map(Requirement, requirements) if needed.name == "prefect")
    major, minor, *_ = metadata.version("prefect").split(".")
    assert [f"{major}.{int(minor) + step}.0" in allowed for step in (-1, 0, 1)] == [False, True, False]


def test_three_missed_nights_cause_one_run_and_a_pause_is_reported(client):
    deployment = nightly("missed")
    deployment.create(client, take_over=False)
    found = deployment.read(client)
    runs = [add_run(client, found, days) for days in (-1, -3, 1, -2)]

    deployment.create(client, take_over=False)  # a restart
    said = []
    assert deployment.claim_next(client, found, said.append) == (runs[0], {"spec": "small"})
    assert deployment.claim_next(client, found, said.append) is None
    assert [client.read_flow_run(run).state_name for run in runs] == ["Pending", "Skipped", "Scheduled", "Skipped"]
    assert said == ["Skipped 2 missed run(s)."]

    (nights,) = client.read_deployment_schedules(found.id)
    client.update_deployment_schedule(found.id, nights.id, active=False)
    _, said = start(deployment)
    assert said[-1] == "The schedule is paused until you resume it in the UI."


def test_a_machine_is_known_by_its_state_folder_and_system_id(tmp_path, monkeypatch):
    system, here, there = tmp_path / "machine-id", tmp_path / "here", tmp_path / "there"
    monkeypatch.setattr("relsmart_flows.schedule._MACHINE_ID", system)
    here.mkdir()
    there.mkdir()
    assert _machine(here) == _machine(here) != _machine(there)
    system.write_text("one")
    first = _machine(here)
    system.write_text("another, with the same home folder")
    assert _machine(here) != first


def test_a_schedule_moves_only_on_request_and_each_machine_closes_only_its_own_runs(client):
    first, second = nightly("moving", "first"), nightly("moving", "second")
    runner, _ = start(first)
    found = first.read(client)
    run = add_run(client, found)
    first.claim_next(client, found, print)
    client.set_flow_run_state(run, Running())

    with pytest.raises(InputError, match=r"another machine.*--take-over"):
        start(second)
    assert first.read(client).tags == found.tags
    usurper, _ = start(second, take_over=True)
    assert client.read_flow_run(run).state_name == "Running"
    with pytest.raises(InputError, match="another machine"):
        poll_once(runner)
    assert client.read_flow_run(run).state_name == "Crashed"  # the first knows that it is dead

    start(second)  # after a reboot
    start(first, take_over=True)
    with pytest.raises(InputError, match="another machine"):
        poll_once(usurper)  # it does not take the schedule back


def test_a_deployment_without_a_machine_is_adopted_and_a_lost_one_made_again(client):
    deployment = nightly("unowned")
    old = client.create_deployment(client.create_flow(sweep), "unowned", tags=["theirs"])
    runner, _ = start(deployment)
    assert deployment.read(client).id == old
    assert set(deployment.read(client).tags) == {"theirs", "relsmart-machine:first"}
    client.delete_deployment(old)
    poll_once(runner)
    assert deployment.read(client).id != old


@pytest.mark.parametrize(
    "setting", [{"api.auth_string": "me:wrong"}, {"api.url": "no-scheme/api"}], ids=["password", "address"]
)
def test_a_server_that_can_never_work_is_not_waited_for(client, setting, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("relsmart_flows.schedule._RETRY_SECONDS", None)  # waiting raises
    with temporary_settings(setting), pytest.raises(InputError, match="Cannot use the Prefect server"):
        schedule("small", cron=NIGHTLY, out=tmp_path / "out")


def test_an_s3_outage_at_boot_is_waited_for_but_not_with_a_bad_spec(client, tmp_path, monkeypatch):
    port, said = silent_port(), []
    s3 = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_REGION": "us-east-1"}
    for name, value in {**keys, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}", "XDG_STATE_HOME": tmp_path}.items():
        monkeypatch.setenv(name, str(value))

    def hear(message):
        said.append(message)
        if message.endswith("Still trying."):
            s3.start()
            httpx.put(f"http://127.0.0.1:{port}/nights", trust_env=False).raise_for_status()
        elif message.startswith("Serving"):
            raise KeyboardInterrupt

    monkeypatch.setattr("relsmart_flows.schedule.say", hear)
    with pytest.raises(InputError, match="Did you mean 'small'"):
        schedule("smal", cron=NIGHTLY, out="s3://nights/out")
    assert not said
    try:
        with pytest.raises(KeyboardInterrupt):
            schedule("small", cron=NIGHTLY, out="s3://nights/out")
    finally:
        s3.stop()
    assert said[0].endswith("Still trying.")


def test_a_schedule_outlasts_its_server_at_boot_and_in_a_run_and_keeps_out_a_rival(
    sandbox, prefect_server, link, client, monkeypatch
):
    spec, out = write_spec(sandbox), sandbox.work / "out"
    (sandbox.root / "hold").touch()
    env = prefect_server.env | {"PREFECT_API_URL": f"{link.url}/api"}
    options = "--cron", NIGHTLY, "--out", out, "--workers", "1", "--budget", "10m"
    first = sandbox.start(BIN / "relsmart", "schedule", spec, *options, **env)
    wait_for_match(first, "Still trying")
    link.up()
    (name,) = wait_for_match(first, r"Serving the deployment (\S+)\.\n")
    found = nightly(name).read(client)
    run = client.create_flow_run_from_deployment(found.id, parameters={"refine": False}).id
    wait_while_running(first, (sandbox.root / "held").exists)
    wait_for(lambda: client.read_flow_run(run).state_name == "Running", "the run to be recorded")

    monkeypatch.setenv("XDG_STATE_HOME", str(sandbox.root / "second"))  # another machine, of the same name
    with pytest.raises(InputError, match="another machine"):
        schedule("small", cron="0 3 * * *", out=out)
    assert nightly(name).read(client).parameters == found.parameters

    link.down()
    (sandbox.root / "hold").unlink()
    wait_for_match(first, "Run ended: Completed")
    assert client.read_flow_run(run).state_name == "Running"
    link.up()
    wait_for(lambda: client.read_flow_run(run).state_name == "Completed", first.log.read_text)

    first.send_signal(signal.SIGTERM)
    wait_for(lambda: first.poll() is not None, first.log.read_text)
    assert (first.returncode, sandbox.processes()) == (130, [])
    assert "Traceback" not in first.log.read_text()
