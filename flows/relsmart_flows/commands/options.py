"""What several commands share: their options, and the way that they run a job."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.shell_completion import CompletionItem

from relsmart_flows import terminal

if TYPE_CHECKING:
    from relsmart.api.jobs import Job

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
DEFAULT_PRESET = "theorem-3.1"

Result = TypeVar("Result")


def complete_spec(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from relsmart.specs.loading import presets

    names = [CompletionItem(name) for name in presets() if typed and name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  relsmart {line}" for line in lines)


def together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


PATH = click.Path(readable=False)
folder_argument = click.argument("folder", metavar="DIR", type=PATH)
spec_argument = together(
    click.argument("spec", default=DEFAULT_PRESET, shell_complete=complete_spec),
    click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec."),
)
out_option = click.option("--out", metavar="DIR", type=PATH, help="A path or s3:// address.  [default: results/NAME]")
cluster_options = together(
    click.option("--workers", type=int, metavar="N", help="Worker processes.  [default: one for each core]"),
    click.option("--address", metavar="HOST:PORT", help="Run on this Ray cluster."),
)
inline_option = click.option("--inline", is_flag=True, help="Work in this process, without Ray or Prefect.")
budget_option = click.option("--budget", metavar="TIME", help="Stop sampling after this long, such as 30m or 6h.")
verbose_option = click.option("--verbose", "-v", is_flag=True, help="Show Ray's and Prefect's own messages.")


def load(spec: str, settings: tuple[str, ...]) -> Any:
    from relsmart.specs.loading import load_spec, read_overrides

    return load_spec(spec, read_overrides(settings))


def run_job(job: "Job[Result]", *, inline: bool, workers: int | None, address: str | None, verbose: bool) -> Result:
    """Run a sweep or a hunt with its progress shown: in this process, or as a flow on Ray."""
    from relsmart.api.running import run_session
    from relsmart.execution.engine import InlineEngine

    with job, terminal.progress_display(job.budget, job.unit) as progress:
        if inline:
            return run_session(job, InlineEngine, progress)
        from relsmart_flows.launch import run_flow

        return run_flow(job, workers=workers, address=address, progress=progress, verbose=verbose)
