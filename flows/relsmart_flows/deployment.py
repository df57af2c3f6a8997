"""A schedule's records on the Prefect server: its deployment, the machine that serves it, and its runs.

A tag on the deployment names the machine that serves it, and a tag on each run the machine that claimed it.
"""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse, SetStateStatus
from prefect.client.schemas.schedules import CronSchedule
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Pending

from relsmart_core.errors import InputError

_MACHINE_TAG = "relsmart-machine:"


@dataclass(frozen=True)
class Deployment:
    """A schedule as this machine wants it. `machine` is an id that lasts through reboots."""

    flow: Flow[..., Any]
    name: str
    cron: str
    timezone: str
    parameters: dict[str, Any]
    machine: str

    def create(self, client: SyncPrefectClient, *, take_over: bool) -> None:
        """Create or update it, which Prefect would do whoever serves it. Runs that are already overdue stay."""
        found = self.read(client)
        if found and not take_over:
            self.check_ours(found)
        client.create_deployment(
            client.create_flow(self.flow),
            self.name,
            description=f"Served by {socket.gethostname()} since {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            tags=self._tagged(found.tags if found else []),
            schedules=[DeploymentScheduleCreate(schedule=CronSchedule(cron=self.cron, timezone=self.timezone))],
            parameters=self.parameters,
            parameter_openapi_schema=self.flow.parameters.model_dump_for_openapi(),
            entrypoint=f"{self.flow.fn.__module__}.{self.flow.fn.__name__}",
        )

    def read(self, client: SyncPrefectClient) -> DeploymentResponse | None:
        try:
            return client.read_deployment_by_name(f"{self.flow.name}/{self.name}")
        except ObjectNotFound:
            return None

    def check_ours(self, found: DeploymentResponse) -> None:
        if any(tag.startswith(_MACHINE_TAG) and tag != self._tag for tag in found.tags):
            raise InputError(
                f"The schedule {self.name} belongs to another machine ({found.description}). To move it to this "
                "one, start it once with --take-over; to run a second schedule, use another --out."
            )

    def claim_next(
        self, client: SyncPrefectClient, found: DeploymentResponse, say: Callable[[str], None]
    ) -> tuple[UUID, dict[str, Any]] | None:
        """Claim the latest of the runs that are due, and skip the earlier ones. Gives its id and parameters."""
        while len(due := client.get_scheduled_flow_runs_for_deployments([found.id], datetime.now(UTC))) > 1:
            for missed in due[:-1]:  # they come oldest first, a page at a time
                why = "A later run was due as well, and stands in for this one."
                client.set_flow_run_state(missed.id, Cancelled(name="Skipped", message=why), force=True)
            say(f"Skipped {len(due) - 1} missed run(s).")
        if not due:
            return None
        (run,) = due
        # A run that the scheduler made may date from before a restart with another spec or budget.
        parameters = found.parameters if run.auto_scheduled else found.parameters | run.parameters
        client.update_flow_run(run.id, parameters=parameters, tags=self._tagged(run.tags))
        claimed = client.set_flow_run_state(run.id, Pending()).status == SetStateStatus.ACCEPT
        return (run.id, parameters) if claimed else None

    def unfinished_runs(self, client: SyncPrefectClient, found: DeploymentResponse) -> list[UUID]:
        """The runs that this machine claimed, and that the server thinks are under way."""
        under_way = FlowRunFilter.model_validate(
            {
                "deployment_id": {"any_": [found.id]},
                "tags": {"all_": [self._tag]},
                "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
            }
        )
        return [run.id for run in client.read_flow_runs(flow_run_filter=under_way)]

    @property
    def _tag(self) -> str:
        return _MACHINE_TAG + self.machine

    def _tagged(self, tags: list[str]) -> list[str]:
        return [*(tag for tag in tags if not tag.startswith(_MACHINE_TAG)), self._tag]
