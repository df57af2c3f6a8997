"""The `relsmart` command. Each subcommand imports what it needs, so that help appears at once."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem, get_completion_class

from relsmart_flows import terminal

Decorator = Callable[[Callable[..., None]], Callable[..., None]]
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
DEFAULT_PRESET = "theorem-3.1"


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
            from relsmart.api.running import SweepFailedError
            from relsmart.execution.engine import EngineError
            from relsmart.store.file_store import StorageError
            from relsmart_core.errors import InputError

            if not isinstance(error, InputError | EngineError | StorageError | SweepFailedError):
                raise
            terminal.note(f"Error: {error}")
            sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
        except KeyboardInterrupt:
            terminal.note("Interrupted. What was stored is kept; the same command goes on from there.")
            sys.exit(INTERRUPTED)


def _complete_spec(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from relsmart.specs.loading import presets

    names = [CompletionItem(name) for name in presets() if typed and name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  relsmart {line}" for line in lines)


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


_path = click.Path(readable=False)
_folder = click.argument("folder", metavar="DIR", type=_path)
_spec = _together(
    click.argument("spec", default=DEFAULT_PRESET, shell_complete=_complete_spec),
    click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec."),
)
_out = click.option("--out", metavar="DIR", type=_path, help="A path or s3:// address.  [default: results/NAME]")
_cluster = _together(
    click.option("--workers", type=int, metavar="N", help="Worker processes.  [default: one for each core]"),
    click.option("--address", metavar="HOST:PORT", help="Run on this Ray cluster."),
)
_inline = click.option("--inline", is_flag=True, help="Work in this process, without Ray or Prefect.")
_budget = click.option("--budget", metavar="TIME", help="Stop sampling after this long, such as 30m or 6h.")
_verbose = click.option("--verbose", "-v", is_flag=True, help="Show Ray's and Prefect's own messages.")


def _load(spec: str, settings: tuple[str, ...]) -> Any:
    from relsmart.specs.loading import load_spec, read_overrides

    return load_spec(spec, read_overrides(settings))


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples("run", "init small > my.toml && relsmart run my.toml", "report results/theorem-3.1"),
)
@click.version_option(package_name="relsmart", message="relsmart %(version)s")
def main() -> None:
    """Measure the sample blowup of relatively smart learning.

    Exit status: 0 done or budget spent, 1 some work failed, 2 bad input.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as on a worker
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@main.command(
    epilog=_examples(
        "run",
        "run small --inline --set sampler=literal",
        "run my.toml --out s3://bucket/gap --address head:6379 --budget 30m",
    )
)
@_spec
@_out
@_cluster
@_inline
@_budget
@click.option("--refine", is_flag=True, help="Go on with refinement rounds until the budget is spent.")
@_verbose
def run(
    spec: str, settings: tuple[str, ...], out: str | None, workers: int | None, address: str | None,
    inline: bool, budget: str | None, refine: bool, verbose: bool,
) -> None:  # fmt: skip
    """Run a sweep and fit its exponents.

    SPEC is a TOML file or a preset, by default theorem-3.1. On a folder that has results already, only what
    is missing is run. SPEC may also be such a folder.
    """
    from relsmart.api.running import check_engine, run_session
    from relsmart.api.session import Session
    from relsmart.execution.engine import InlineEngine

    check_engine(inline=inline, workers=workers, address=address)
    session = Session(_load(spec, settings), out, budget, refine)
    with session, terminal.progress_display(session.budget) as progress:
        if inline:
            results = run_session(session, InlineEngine, progress)
        else:
            from relsmart_flows.launch import run_flow

            results = run_flow(session, workers=workers, address=address, progress=progress, verbose=verbose)
    terminal.print_results(results)
    sys.exit(FAILED if results.failures else 0)


@main.command(epilog=_examples("init > my.toml", "init --list"))
@click.argument("preset", default=DEFAULT_PRESET, shell_complete=_complete_spec)
@click.option("--list", "listing", is_flag=True, help="List the presets.")
def init(preset: str, listing: bool) -> None:
    """Print a commented spec to start from."""
    from relsmart.specs.loading import preset_text, presets

    if listing:
        for name in presets():
            click.echo(f"{name:12} {preset_text(name).splitlines()[0].removeprefix('# ')}")
    else:
        click.echo(preset_text(preset), nl=False)


@main.command(epilog=_examples("plan my.toml", "plan small --set sampler=literal"))
@_spec
def plan(spec: str, settings: tuple[str, ...]) -> None:
    """Show a spec's cells, routes and cost, without running it."""
    from relsmart.api import preview

    loaded = _load(spec, settings)
    work = preview.plan(loaded)
    terminal.print_frame(
        work.drop("problem").with_columns(work["cpu_seconds"].round_sig_figs(2)),
        f"{loaded.name}: about {work['cells'].sum():,} cells and {work['cpu_seconds'].sum():,.0f} CPU-seconds",
        ("Both are rough estimates. A loss that varies much takes more trials to reach a precision.",),
    )


@main.command(epilog=_examples("status results/theorem-3.1"))
@_folder
def status(folder: str) -> None:
    """Show a folder's progress, precision and failures, also during a run."""
    from relsmart.api import reading

    click.echo(reading.status(folder))


@main.command(
    epilog=_examples(
        "fit results/small --latex > table.tex",
        "fit results/small --eta 0.1 --csv",
        "fit results/small --where learner=erm,oig --where status=ok",
    )
)
@_folder
@click.option("--level", metavar="NUMBERS", multiple=True, help="Another certified error to compete with.")
@click.option("--alpha", metavar="NUMBERS", multiple=True, help="Another factor on it.")
@click.option("--eta", metavar="NUMBERS", multiple=True, help="Another additive error.")
@click.option(
    "--table",
    type=click.Choice(["fits", "errors", "certificates", "crossings"]),
    help="Print this table.  [default: the first with rows and with the columns of --where]",
)
@click.option(
    "--where",
    "conditions",
    multiple=True,
    metavar="COLUMN=VALUES",
    help="Print only these rows, as in learner=erm,oig.",
)
@click.option("--latex", is_flag=True, help="Print a LaTeX tabular.")
@click.option("--csv", is_flag=True, help="Print every column as CSV.")
@click.option("--json", is_flag=True, help="Print every column as JSON.")
def fit(
    folder: str, table: str | None, conditions: tuple[str, ...], latex: bool, csv: bool, json: bool,
    **goal: tuple[str, ...],
) -> None:  # fmt: skip
    """Fit again from the stored tallies, sampling nothing.

    With another level, alpha or eta, the stored tables are left as they are.
    """
    from relsmart.api import reading
    from relsmart.specs.loading import read_overrides
    from relsmart.tables import picking, summary

    if latex + csv + json > 1:
        raise click.UsageError("Give one of --latex, --csv and --json.")
    where = picking.read_conditions(conditions)
    results = reading.fit(
        folder, **read_overrides([f"{key}={','.join(given)}" for key, given in goal.items() if given])
    )
    if not (table or where or latex or csv or json):
        click.echo(results)
        return
    table = table or results.main_table(where)
    frame = picking.select(getattr(results, table), where, table) if where else getattr(results, table)
    if csv or json:
        click.echo((terminal.as_csv(frame) if csv else frame.write_json()).rstrip("\n"))
    else:
        shown = summary.whole_table(results.where(**where), table)
        click.echo(shown.latex() if latex else shown.text())


@main.command(epilog=_examples("report results/theorem-3.1"))
@_folder
def report(folder: str) -> None:
    """Write report.html, and each figure as PDF, SVG and PNG."""
    from relsmart.api import reporting

    click.echo(reporting.report(folder))


@main.command(epilog=_examples("merge laptop/gap s3://bucket/gap --out pooled"))
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=_path)
@click.option("--out", metavar="DIR", type=_path, required=True, help="A new folder, or one of them.")
def merge(folders: tuple[str, ...], out: str) -> None:
    """Pool folders: different seeds add, and the same block counts once."""
    from relsmart.api import merging

    terminal.print_results(merging.merge(folders, out))


@main.command(epilog=_examples("replay results/mine", "replay results/mine 3f9c0a1b2d4e5f60/1000 --block 2"))
@_folder
@click.argument("cell", required=False)
@click.option("--block", type=int, help="The block's number.  [default: the one that failed, or 0]")
@click.option("--seed", type=int, help="One of the folder's seeds.")
@click.option("--spec", metavar="SPEC", help="Find the plug-ins and inputs through this spec.")
def replay(folder: str, cell: str | None, block: int | None, seed: int | None, spec: str | None) -> None:
    """Repeat one block in this process: by default, the first that failed."""
    from relsmart.api import replaying

    means = replaying.replay(folder, cell, block=block, seed=seed, spec=spec)
    terminal.print_frame(means.sort("mean", descending=True).head(20), "The block ran. Its worst targets:")


@main.command(epilog=_examples('schedule my.toml --cron "0 2 * * *" --timezone Europe/Paris --budget 6h'))
@click.argument("spec", shell_complete=_complete_spec)
@click.option("--cron", required=True, help="When to run, as five cron fields.")
@click.option("--timezone", help="The zone that the cron fields are in.  [default: this machine's]")
@click.option("--budget", metavar="TIME", default="1h", show_default=True, help="How long each run samples.")
@click.option("--take-over", is_flag=True, help="Move the schedule here from another machine.")
@_out
@_cluster
@_verbose
def schedule(spec: str, **options: Any) -> None:
    """Run a sweep on a schedule, refining it each time. Stays in the foreground."""
    from relsmart_flows.schedule import schedule

    schedule(spec, **options)


@main.command(epilog=_examples("claims", "claims --n 1e20 --beta 0.05"))
@click.option("--n", help="The number of points, up to 1e100.  [default: 1e100]")
@click.option("--beta", type=float, help="Between 0 and 1/8, as in the paper.  [default: 0.05]")
@click.option("--out", metavar="DIR", type=_path, default="results/claims", show_default=True)
def claims(n: str | None, beta: float | None, out: str) -> None:
    """Check the paper's statements by computing them."""
    from relsmart.api import paper_claims

    given: dict[str, Any] = {key: value for key, value in {"n": n, "beta": beta}.items() if value is not None}
    terminal.print_claims(paper_claims.claims(**given, out=out), out)


@main.command(
    epilog=_examples(
        "audit --certifier repeat",
        "audit --certifier mine.py:certify --set n=1000 --set m=50,200",
        "audit my.toml",
    )
)
@click.argument("spec", required=False, shell_complete=_complete_spec)
@click.option("--certifier", help="A built-in certifier or a plug-in.")
@click.option("--learner", help="The learner that it certifies.  [default: the one that it names]")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec.")
@click.option("--out", metavar="DIR", type=_path, help="A path or s3:// address.  [default: results/audit-CERTIFIER]")
@_cluster
@_inline
def audit(spec: str | None, settings: tuple[str, ...], **options: Any) -> None:
    """Search for a marginal on which a certifier is below its learner's error.

    SPEC names the problem and its sizes, by default the minority class at n = 10,000 and beta = 0.5.
    Finding none proves nothing. The exit status is 0 either way.
    """
    from relsmart.api import auditing
    from relsmart.specs.loading import read_overrides

    with terminal.progress_display(float("inf")) as progress:
        found = auditing.audit(spec, overrides=read_overrides(settings), progress=progress, **options)
    click.echo(found)


@main.command(epilog=_examples("schema > relsmart.schema.json"))
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from relsmart.specs.loading import json_schema

    terminal.print_json(json_schema())


@main.command(epilog=_examples("completion bash >> ~/.bashrc", "completion zsh >> ~/.zshrc"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that turns on completion in a shell."""
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(main, {}, "relsmart", "_RELSMART_COMPLETE").source())
