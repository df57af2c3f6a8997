"""Carries out a deployment's runs, one at a time, each in a supervised process.

Prefect's own runner would replay every missed run in turn, and its runs outlive it when it is killed.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.settings import get_current_settings

from relsmart.execution.supervisor import supervised
from relsmart_flows.deployment import Deployment
from relsmart_flows.recording import Ending
from relsmart_flows.settings import impatient_client
from relsmart_flows.tasks import final_state

_POLL_SECONDS = 2
_GRACE_SECONDS = 8  # for a stopped run to save its last blocks, and to record its end
_KILLED = Ending("Crashed", "Its process ended without a result.")
_SERVER_FAULTS = (httpx.HTTPError, ObjectNotFound)


class Runner:
    """Serves a deployment. With `take_over` it displaces another machine, but only as it starts."""

    def __init__(self, deployment: Deployment, say: Callable[[str], None], *, take_over: bool, verbose: bool) -> None:
        self._deployment = deployment
        self._say = say
        self._take_over = take_over
        self._verbose = verbose
        self._created = self._paused = self._server_away = False
        self._endings: dict[UUID, Ending] = {}  # those that the server may have missed

    def serve(self, stopped: Callable[[], bool]) -> None:
        """Carry out runs as they fall due, until `stopped()`. A server that is away is waited for.

        Raises
        ------
        InputError
            If another machine has the deployment, or takes it over.
        """
        # Read before the client changes them: a run records itself in the background, and can afford to retry.
        settings = get_current_settings().to_environment_variables(exclude_unset=True)
        with impatient_client() as client:
            while not stopped():
                try:
                    self._poll(client, {**os.environ, **settings})
                except _SERVER_FAULTS as error:
                    if not self._server_away:
                        self._say(f"No usable answer from the Prefect server ({type(error).__name__}). Still trying.")
                    self._server_away = True
                time.sleep(_POLL_SECONDS)

    def _poll(self, client: SyncPrefectClient, env: dict[str, str]) -> None:
        while not (self._created and (found := self._deployment.read(client))):  # a server may lose its database
            self._deployment.create(client, take_over=self._take_over)
            self._created, self._take_over = True, False
            self._say(f"Serving the deployment {self._deployment.name}.")
        self._close_runs(client, found)
        if self._server_away:
            self._say("The Prefect server answers again.")
            self._server_away = False
        self._deployment.check_ours(found)
        self._announce_pause(found)
        if claimed := self._deployment.claim_next(client, found, self._say):
            run, parameters = claimed
            self._say("Run started.")
            ending = self._endings[run] = self._execute(client, run, parameters, env)
            self._say(f"Run ended: {ending.state}. {ending.message or ''}".rstrip())
            self._close_runs(client, found)

    def _close_runs(self, client: SyncPrefectClient, found: DeploymentResponse) -> None:
        """Correct the server's record of this machine's runs, none of which is alive now."""
        endings = dict.fromkeys(self._deployment.unfinished_runs(client, found), _KILLED) | self._endings
        for run, ending in endings.items():
            with suppress(ObjectNotFound):
                if client.read_flow_run(run).state_name != ending.state:
                    client.set_flow_run_state(run, final_state(ending), force=True)
        self._endings.clear()

    def _announce_pause(self, found: DeploymentResponse) -> None:
        paused = found.paused or not any(schedule.active for schedule in found.schedules)
        if paused != self._paused:
            self._say(
                "The schedule is paused until you resume it in the UI." if paused else "The schedule is on again."
            )
        self._paused = paused

    def _execute(self, client: SyncPrefectClient, run: UUID, parameters: dict[str, Any], env: dict[str, str]) -> Ending:
        ours, theirs = Pipe()
        command = [sys.executable, "-P", "-m", "relsmart_flows.scheduled_run", str(theirs.fileno())]
        with ours, theirs, supervised(command, env=env, share=[theirs.fileno()], grace=_GRACE_SECONDS) as child:
            theirs.close()
            try:
                ours.send((self._deployment.flow.name, run, parameters, self._verbose))
                while not child.ended(timeout=_POLL_SECONDS):
                    if _cancelled(client, run):
                        return Ending("Cancelled")
                ending: Ending = ours.recv()
            except (EOFError, ConnectionError):
                return _KILLED
            return ending


def _cancelled(client: SyncPrefectClient, run: UUID) -> bool:
    try:
        state = client.read_flow_run(run).state
    except _SERVER_FAULTS:
        return False  # the sampling needs no server
    return state is not None and (state.is_cancelling() or state.is_cancelled())
