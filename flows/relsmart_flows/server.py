"""A Prefect server of our own: on loopback, behind a password, and silent to the outside."""

import asyncio
import gc
import os
import secrets
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

from relsmart.execution.supervisor import Child, scratch_path, supervised

_STARTUP_SECONDS = 300  # without compiled bytecode, on a slow file system, it does take minutes


@dataclass(frozen=True)
class Access:
    """What a client needs to use a server of ours."""

    port: int
    login: str = field(repr=False)
    home: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"


@dataclass(frozen=True)
class Server(Access):
    process: Child

    def wait(self) -> None:
        """Return once it answers. Its socket listens from the start, so one request does all the waiting."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=_STARTUP_SECONDS)
        try:
            connection.request("GET", "/api/health")
            connection.getresponse()
        except OSError as error:
            raise RuntimeError(f"The Prefect server did not start.{self.process.last_words()}") from error
        finally:
            connection.close()


def new_login() -> str:
    return f"relsmart:{secrets.token_urlsafe(24)}"


def temporary_server(login: str, *, verbose: bool) -> AbstractContextManager[Server]:
    """A server for one run. Its database is new and its own, so that concurrent runs cannot collide."""
    return _server(socket.create_server(("127.0.0.1", 0)), login, scratch_path(), temporary=True, verbose=verbose)


def lasting_server(login: str, home: Path, *, verbose: bool) -> AbstractContextManager[Server]:
    """A server with a scheduler and a UI, which keeps its database in `home`. It prefers Prefect's port."""
    try:
        listener = socket.create_server(("127.0.0.1", 4200))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    return _server(listener, login, home, temporary=False, verbose=verbose)


@contextmanager
def _server(listener: socket.socket, login: str, home: Path, *, temporary: bool, verbose: bool) -> Iterator[Server]:
    port = listener.getsockname()[1]
    settings = {
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"http://127.0.0.1:{port}",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": str(not temporary),
        "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
    }
    # The user's own settings might name their database, which is not ours to migrate.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    kind = "temporary" if temporary else "lasting"
    with (
        listener,
        supervised(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), kind],
            env={**inherited, **settings},
            cwd=home,
            quiet=not verbose,
            share=[listener.fileno()],
            scratch=home if temporary else None,
            grace=0 if temporary else 3,
        ) as process,
    ):
        listener.close()
        yield Server(port, login, home, process)


async def _create_tables() -> None:
    """Make today's schema directly: replaying its migrations takes longer than all the rest of start-up."""
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:
                    await connection.execute(CreateIndex(index, if_not_exists=True))


async def _serve(listener: socket.socket, *, temporary: bool) -> None:
    if temporary:  # if a whole job is told to stop, the run must still be able to report its end
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    gc.disable()  # the imports make millions of objects and no garbage
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=temporary)
    if temporary:
        await _create_tables()
    gc.freeze()
    gc.enable()
    await uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on")).serve([listener])


if __name__ == "__main__":
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1])), temporary=sys.argv[2] == "temporary"))
