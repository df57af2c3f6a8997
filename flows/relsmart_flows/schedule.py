"""`relsmart schedule`: check the request, find or keep a Prefect server, and serve the sweep or the hunt on it."""

import hashlib
import os
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from filelock import FileLock, Timeout

from relsmart.execution.ray_engine import check_options
from relsmart.store.file_store import OutageError
from relsmart_core.errors import InputError
from relsmart_flows.server import lasting_server, new_login
from relsmart_flows.settings import ServerAwayError, check_server, command_line_prefect, configured_url, connected
from relsmart_flows.stages import HUNT, SWEEP, JobFlow

DEFAULT_BUDGET = "1h"  # refinement has no natural end
_RETRY_SECONDS = 5
_MACHINE_ID = Path("/etc/machine-id")

T = TypeVar("T")


def say(message: str) -> None:
    print(f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {message}", file=sys.stderr, flush=True)


def next_time(cron: str, timezone: str) -> datetime:
    """When the schedule fires next, by the parser that Prefect's server uses."""
    from prefect._vendor.croniter.croniter import croniter
    from prefect.client.schemas.schedules import CronSchedule

    if timezone not in available_timezones():
        raise InputError(f"Got timezone = {timezone!r}; use an IANA name, such as Europe/Paris or UTC.")
    try:
        CronSchedule(cron=cron)
        upcoming: datetime = croniter(cron, datetime.now(ZoneInfo(timezone))).get_next(datetime)  # type: ignore[no-untyped-call]
    except ValueError:
        raise InputError(
            f"Got cron = {cron!r}, which names no time to come. Use five fields: minute, hour, day, month "
            'and weekday, such as "0 2 * * *" for every night at 2:00.'
        ) from None
    return upcoming


def _deployment_name(folder: str) -> str:
    """One name for each result folder, so that a restarted schedule finds the runs that it missed."""
    label = re.sub(r"[^\w.-]+", "-", folder.rstrip("/").rpartition("/")[2])[:40]
    return f"{label}-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"


@contextmanager
def _state_folder(name: str, folder: str) -> Iterator[Path]:
    """The schedule's private folder, held under a lock that the system releases if we are killed."""
    root = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser().absolute()
    state = root / "relsmart" / name
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(state / "lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"A schedule is already running for {folder}. Stop it, or use another.") from None
    with held:
        yield state


def _kept(path: Path, new: Callable[[], str]) -> str:
    """The text of a private file, which `new` gives the first time."""
    path.touch(mode=0o600)
    if not path.read_text().strip():
        path.write_text(new())
    return path.read_text().strip()


def _machine(state: Path) -> str:
    """An id that lasts through reboots. Host names will not do: machines share them, and laptops change theirs.

    The system's own id, where it has one, tells apart machines that share a home folder.
    """
    system = _MACHINE_ID.read_bytes() if _MACHINE_ID.exists() else b""
    return hashlib.sha256(_kept(state / "machine", secrets.token_hex).encode() + system).hexdigest()[:16]


def _through_outages(attempt: Callable[[], T]) -> T:
    """Try until S3 or the Prefect server answers: after a power cut, this machine may be up before they are."""
    told = False
    while True:
        try:
            return attempt()
        except (OutageError, ServerAwayError) as error:
            if not told:
                say(f"{error} Still trying.")
            told = True
        time.sleep(_RETRY_SECONDS)


def schedule(spec: str | Path | dict[str, Any], **options: Any) -> None:
    """Refine a sweep at the times that `cron` names, until interrupted. A spec file is read anew for each run.

    The options are those of `_serve`.
    """
    _serve(SWEEP, {"spec": str(spec) if isinstance(spec, Path) else spec}, **options)


def schedule_hunt(request: dict[str, Any], **options: Any) -> None:
    """Go on with a hunt at the times that `cron` names, until interrupted. The options are those of `_serve`."""
    _serve(HUNT, {"request": request}, **options)


def _serve(
    flow: JobFlow,
    subject: dict[str, Any],
    *,
    cron: str,
    timezone: str | None = None,
    budget: float | str | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    address: str | None = None,
    take_over: bool = False,
    verbose: bool = False,
) -> None:
    """Run a flow again and again. `subject` is its first parameter, by name.

    `timezone` defaults to this machine's, and each run's `budget` to an hour. `take_over` moves the schedule here
    from another machine. The other arguments are the flow's.
    """
    check_options(workers=workers, address=address)
    budget = DEFAULT_BUDGET if budget is None else budget
    with command_line_prefect(verbose=verbose):
        from tzlocal import get_localzone_name

        from relsmart_flows.deployment import Deployment
        from relsmart_flows.flow import hunt, sweep
        from relsmart_flows.runner import Runner

        timezone = timezone or get_localzone_name() or "UTC"
        next_time(cron, timezone)  # bad input is refused before any wait
        folder = _through_outages(lambda: flow.job(**subject, out=out, budget=budget, refine=True).folder)
        parameters = {
            **subject,
            "out": folder,
            "workers": workers,
            "address": address,
            "budget": budget,
            "refine": True,
        }
        name = _deployment_name(folder)
        with _state_folder(name, folder) as state:
            served: Any = {SWEEP: sweep, HUNT: hunt}[flow]
            deployment = Deployment(served, name, cron, timezone, parameters, _machine(state))
            runner = Runner(deployment, say, take_over=take_over, verbose=verbose)
            first = next_time(cron, timezone)
            say(f"Refining {folder} for {budget} at a time, next on {first:%Y-%m-%d at %H:%M} ({timezone}).")
            if configured_url():
                _through_outages(check_server)
                say("Using your Prefect server.")
                runner.serve(lambda: False)
            login = _kept(state / "login", new_login)
            while True:
                with lasting_server(login, state, verbose=verbose) as server, connected(server):
                    server.wait()
                    say(f"The Prefect UI is at {server.url}. Its password is the text in {state / 'login'}")
                    runner.serve(server.process.ended)
                    say(f"The Prefect server has stopped. Starting it again.{server.process.last_words()}")
