"""The `relsmart` command: its subcommands, and the exit status of each kind of failure."""

import os
import signal
import sys
from typing import Any

import click

from relsmart_flows import terminal
from relsmart_flows.commands import checks, editors, folders, hunts, schedules, sweeps
from relsmart_flows.commands.options import BAD_INPUT, FAILED, INTERRUPTED, examples


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        terminal.show_notices()
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.ClickException, BrokenPipeError):
            raise
        except Exception as error:
            from relsmart.api.jobs import JobFailedError
            from relsmart.execution.engine import EngineError
            from relsmart.store.file_store import StorageError
            from relsmart_core.errors import InputError

            if not isinstance(error, InputError | EngineError | StorageError | JobFailedError):
                raise
            terminal.note(f"Error: {error}")
            sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
        except KeyboardInterrupt:
            terminal.note("Interrupted. What was stored is kept; the same command goes on from there.")
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[
        *(sweeps.run, sweeps.init, sweeps.plan, sweeps.certify),
        *(folders.status, folders.fit, folders.report, folders.merge, folders.replay),
        *(hunts.hunt, schedules.schedule),
        *(checks.claims, checks.audit),
        *(editors.schema, editors.completion),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples("run", "init small > my.toml && relsmart run my.toml", "report results/theorem-3.1"),
)
@click.version_option(package_name="relsmart", message="relsmart %(version)s")
def main() -> None:
    """Measure the sample blowup of relatively smart learning.

    Exit status: 0 done or budget spent, 1 some work failed, 2 bad input.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as on a worker
    signal.signal(signal.SIGTERM, signal.default_int_handler)
