"""Carries out a deployment's runs, one at a time, each in a supervised process.

Prefect's own runner would replay every missed run in turn, and its runs outlive it when it is killed.
"""

import os
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import SetStateStatus
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.flow_engine import run_flow
from prefect.settings import get_current_settings
from prefect.states import Cancelled, Crashed, Pending

from relsmart.supervisor import supervised
from relsmart_flows.flow import sweep
from relsmart_flows.settings import command_line_prefect

_POLL_SECONDS = 2
_GRACE_SECONDS = 5  # for a stopped run to save its last blocks

Say = Callable[[str], None]


def deploy(name: str, cron: str, timezone: str, parameters: dict[str, Any]) -> UUID:
    """Create or update the deployment. Runs that are already overdue stay."""
    with get_client(sync_client=True) as client:
        return client.create_deployment(
            client.create_flow(sweep),
            name,
            schedules=[DeploymentScheduleCreate(schedule=CronSchedule(cron=cron, timezone=timezone))],
            parameters=parameters,
            parameter_openapi_schema=sweep.parameters.model_dump_for_openapi(),
            entrypoint="relsmart_flows.flow.sweep",
        )


def is_paused(client: SyncPrefectClient, deployment: UUID) -> bool:
    """A pause lasts through restarts."""
    found = client.read_deployment(deployment)
    return found.paused or not any(schedule.active for schedule in found.schedules)


def claim_next(client: SyncPrefectClient, deployment: UUID, say: Say) -> UUID | None:
    """Claim the latest of the runs that are due, if any is, and skip the earlier ones."""
    while len(due := client.get_scheduled_flow_runs_for_deployments([deployment], datetime.now(UTC))) > 1:
        for missed in due[:-1]:  # they come oldest first, a page at a time
            why = "A later run was due as well, and stands in for this one."
            client.set_flow_run_state(missed.id, Cancelled(name="Skipped", message=why), force=True)
        say(f"Skipped {len(due) - 1} missed run(s).")
    if due and client.set_flow_run_state(due[0].id, Pending()).status == SetStateStatus.ACCEPT:
        if due[0].auto_scheduled:  # it may date from before a restart with another spec or budget
            client.update_flow_run(due[0].id, parameters=client.read_deployment(deployment).parameters)
        return due[0].id
    return None


def _close_abandoned(client: SyncPrefectClient, deployment: UUID) -> None:
    """No run of ours is alive now, so any that the server thinks is under way has been killed."""
    under_way = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    for run in client.read_flow_runs(flow_run_filter=under_way):
        client.set_flow_run_state(run.id, Crashed(message="Its process ended without a result."), force=True)


def _cancelled(client: SyncPrefectClient, run: UUID) -> bool:
    try:
        state = client.read_flow_run(run).state
    except (httpx.HTTPError, ObjectNotFound):
        return False  # the sampling needs no server
    return state is not None and (state.is_cancelling() or state.is_cancelled())


def _execute(client: SyncPrefectClient, run: UUID, *, verbose: bool) -> None:
    settings = get_current_settings().to_environment_variables(exclude_unset=True)
    command = [sys.executable, "-P", "-m", __name__, str(run), "verbose" if verbose else "quiet"]
    with supervised(command, env={**os.environ, **settings}, grace=_GRACE_SECONDS) as child:
        while not _cancelled(client, run):
            if child.ended(timeout=_POLL_SECONDS):
                return
    client.set_flow_run_state(run, Cancelled(), force=True)


def serve(deployment: UUID, stopped: Callable[[], bool], say: Say, *, verbose: bool) -> None:
    """Carry out runs as they fall due, until `stopped()`. A server that is away for a while is waited for."""
    reachable = paused = False
    with get_client(sync_client=True) as client:
        while not stopped():
            try:
                if not reachable:
                    _close_abandoned(client, deployment)
                    reachable = True
                if paused != (paused := is_paused(client, deployment)):
                    say(
                        "The schedule is paused until you resume it in the UI."
                        if paused
                        else "The schedule is on again."
                    )
                if run := claim_next(client, deployment, say):
                    say("Run started.")
                    _execute(client, run, verbose=verbose)
                    _close_abandoned(client, deployment)
                    ended = client.read_flow_run(run)
                    reason = ended.state and ended.state.message
                    say(f"Run ended: {ended.state_name}.{f' {reason}' if reason else ''}")
            except (httpx.HTTPError, ObjectNotFound) as error:
                if reachable:
                    say(f"No usable answer from the Prefect server ({type(error).__name__}). Still trying.")
                reachable = False
            time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    with command_line_prefect(verbose=sys.argv[2] == "verbose"), get_client(sync_client=True) as client:
        run_flow(sweep, flow_run=client.read_flow_run(UUID(sys.argv[1])), return_type="state")
