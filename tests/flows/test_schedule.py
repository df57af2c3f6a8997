"""The schedule's checks and its treatment of missed runs. test_install.py has one that really fires."""

from datetime import UTC, datetime, timedelta

import pytest

from processes import Sandbox
from relsmart_core.errors import InputError
from relsmart_flows.schedule import next_time, schedule
from relsmart_flows.server import temporary_server
from relsmart_flows.settings import connected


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


def test_three_missed_nights_cause_one_run_and_a_pause_is_reported(tmp_path, monkeypatch):
    from prefect import get_client
    from prefect.states import Scheduled

    from relsmart_flows.runner import claim_next, deploy, serve

    with Sandbox(tmp_path) as sandbox:
        monkeypatch.setattr("os.environ", sandbox.env)
        with temporary_server("a:b", verbose=False) as server, connected(server):
            server.wait()
            client = get_client(sync_client=True)
            deployment = deploy("nightly", "0 2 * * *", "UTC", {"spec": "small"})
            nights = [datetime.now(UTC) + timedelta(days=days) for days in (-1, -3, 1, -2)]
            runs = [
                client.create_flow_run_from_deployment(deployment, state=Scheduled(scheduled_time=t)) for t in nights
            ]

            assert deploy("nightly", "0 2 * * *", "UTC", {"spec": "small"}) == deployment  # a restart
            said = []
            assert claim_next(client, deployment, said.append) == runs[0].id
            assert claim_next(client, deployment, said.append) is None
            states = [client.read_flow_run(run.id).state_name for run in runs]

            (nightly,) = client.read_deployment_schedules(deployment)
            client.update_deployment_schedule(deployment, nightly.id, active=False)
            restarted = deploy("nightly", "0 2 * * *", "UTC", {"spec": "small"})
            serve(restarted, iter([False, True]).__next__, said.append, verbose=False)

    assert states == ["Pending", "Skipped", "Scheduled", "Skipped"]
    assert said == ["Skipped 2 missed run(s).", "The schedule is paused until you resume it in the UI."]
