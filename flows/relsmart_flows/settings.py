"""Prefect's settings in this process. Each function imports Prefect itself, so that callers choose when."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from relsmart_core.errors import InputError
from relsmart_flows.server import Access, new_login

if TYPE_CHECKING:
    from prefect.client.orchestration import SyncPrefectClient

ANSWER_SECONDS = 10  # a server that takes longer counts as away; a healthy one takes a fraction of a second


class ServerAwayError(InputError):
    """The user's Prefect server does not answer, or is overloaded. A later attempt may succeed."""


def configured_url() -> str | None:
    """The user's server, whether it is named in the environment, a profile or a project file."""
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


@contextmanager
def impatient_client() -> Iterator["SyncPrefectClient"]:
    """A client that tries each call once. Prefect's default retries for one minute, or seven if nothing answers."""
    from prefect.client.orchestration import get_client
    from prefect.settings import temporary_settings

    with (
        temporary_settings(set_defaults={"client.max_retries": 0, "api.request_timeout": ANSWER_SECONDS}),
        get_client(sync_client=True) as client,
    ):
        yield client


def check_server() -> None:
    """Refuse a configured server that does not let us in, and with `ServerAwayError` one that is away."""
    import httpx

    try:
        with impatient_client() as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, RuntimeError, ValueError) as error:
        if isinstance(error, httpx.HTTPStatusError):
            busy = HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS
            away = error.response.is_server_error or error.response.status_code in busy
        else:
            away = isinstance(error, httpx.TransportError) and not isinstance(error, httpx.UnsupportedProtocol)
        raise (ServerAwayError if away else InputError)(
            f"Cannot use the Prefect server at PREFECT_API_URL = {configured_url()}: "
            f"{str(error).partition(chr(10))[0]}. Check that it runs, and PREFECT_API_AUTH_STRING or "
            "PREFECT_API_KEY; or unset PREFECT_API_URL, and relsmart starts a server itself."
        ) from error


def secure_temporary_server() -> None:
    """Give a password and no analytics to the server that Prefect starts when a user's flow has none."""
    import prefect.context

    root = prefect.context.GLOBAL_SETTINGS_CONTEXT
    if root.settings.api.url or root.settings.api.auth_string or root.settings.server.api.auth_string:
        return
    login = new_login()
    settings = root.settings.copy_with_update(
        set_defaults={
            "api.auth_string": login,
            "server.api.auth_string": login,
            "server.analytics_enabled": False,
            "server.ephemeral.startup_timeout_seconds": 120,
        }
    )
    prefect.context.GLOBAL_SETTINGS_CONTEXT = prefect.context.SettingsContext(profile=root.profile, settings=settings)


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


@contextmanager
def command_line_prefect(*, verbose: bool) -> Iterator[None]:
    """Import Prefect for a command: off the terminal unless `verbose`, and without creating ~/.prefect."""
    with ExitStack() as stack:
        if "PREFECT_HOME" not in os.environ and not Path("~/.prefect").expanduser().exists():
            stack.enter_context(_variable("PREFECT_HOME", os.devnull))
        import prefect.main  # noqa: F401  (sets up its logging)

        if not verbose:  # logs still reach the server, whose handlers sit on other loggers
            only_ours = logging.Filter("relsmart")
            for handler in (*logging.root.handlers, *logging.getLogger("prefect._internal").handlers):
                handler.addFilter(only_ours)
                stack.callback(handler.removeFilter, only_ours)
        yield


@contextmanager
def connected(server: Access) -> Iterator[None]:
    """Point Prefect at a server of ours, never through a proxy."""
    from prefect.settings import temporary_settings

    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "localhost"
    with (
        _variable("no_proxy", direct if direct == "*" else f"{direct},127.0.0.1"),
        temporary_settings(
            {"api.url": server.api_url, "api.auth_string": server.login, "home": server.home},
            restore_defaults=["api.key"],
        ),
    ):
        yield
