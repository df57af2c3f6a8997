"""The commands that start from a spec."""

import sys

import click

from relsmart_flows import terminal
from relsmart_flows.commands.options import (
    DEFAULT_PRESET,
    FAILED,
    PATH,
    budget_option,
    cluster_options,
    complete_spec,
    examples,
    inline_option,
    load,
    out_option,
    run_job,
    spec_argument,
    verbose_option,
)


@click.command(
    epilog=examples(
        "run",
        "run small --inline --set sampler=literal",
        "run my.toml --out s3://bucket/gap --address head:6379 --budget 30m",
    )
)
@spec_argument
@out_option
@cluster_options
@inline_option
@budget_option
@click.option("--refine", is_flag=True, help="Go on with refinement rounds until the budget is spent.")
@verbose_option
def run(
    spec: str, settings: tuple[str, ...], out: str | None, workers: int | None, address: str | None,
    inline: bool, budget: str | None, refine: bool, verbose: bool,
) -> None:  # fmt: skip
    """Run a sweep and fit its exponents.

    SPEC is a TOML file or a preset, by default theorem-3.1. On a folder that has results already, only what
    is missing is run. SPEC may also be such a folder.
    """
    from relsmart.api.running import check_engine
    from relsmart.api.session import Session

    check_engine(inline=inline, workers=workers, address=address)
    session = Session(load(spec, settings), out, budget, refine)
    results = run_job(session, inline=inline, workers=workers, address=address, verbose=verbose)
    terminal.print_results(results)
    sys.exit(FAILED if results.failures else 0)


@click.command(epilog=examples("init > my.toml", "init --list"))
@click.argument("preset", default=DEFAULT_PRESET, shell_complete=complete_spec)
@click.option("--list", "listing", is_flag=True, help="List the presets.")
def init(preset: str, listing: bool) -> None:
    """Print a commented spec to start from."""
    from relsmart.specs.loading import preset_text, presets

    if listing:
        width = max(map(len, presets()))
        for name in presets():
            click.echo(f"{name:{width}}  {preset_text(name).splitlines()[0].removeprefix('# ')}")
    else:
        click.echo(preset_text(preset), nl=False)


@click.command(epilog=examples("plan my.toml", "plan small --set sampler=literal"))
@spec_argument
def plan(spec: str, settings: tuple[str, ...]) -> None:
    """Check a spec, and estimate its time, memory and disk.

    A cell is one learner or certifier at one n and one m, and its route is the way that it is computed. A few
    trials are timed, so plug-ins run. Nothing is written.
    """
    from relsmart.api import preview
    from relsmart.values.display import size

    loaded = load(spec, settings)
    work = preview.plan(loaded)
    figures = ["cpu_lo", "cpu_seconds", "cpu_hi", "memory_mb", "disk_mb"]
    low, likely, high, memory, disk = (size(float(f"{work[name].sum():.2g}")) for name in figures)
    terminal.print_frame(
        work.drop("problem").with_columns(work[name].round_sig_figs(2) for name in figures),
        f"{loaded.name}: about {work['cells'].sum():,} cells and {likely} CPU-seconds (from {low} to {high}); "
        f"up to {memory} MB of memory and {disk} MB of disk",
        ("Estimated from a few timed trials. Starting the program adds a few seconds and about 400 MB.",),
    )


@click.command(epilog=examples("certify my.toml", "certify my.toml --error 0.1,0.02 --set problem=boxes"))
@click.argument("spec", shell_complete=complete_spec)
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec.")
@click.option("--error", "errors", metavar="NUMBERS", multiple=True, help="Errors to reach.  [default: 0.2,0.1,0.05]")
@click.option("--out", metavar="DIR", type=PATH, help="A path or s3:// address.  [default: results/certify-NAME]")
def certify(spec: str, settings: tuple[str, ...], errors: tuple[str, ...], out: str | None) -> None:
    """Say how many labels suffice, from unlabelled rows alone.

    SPEC is a TOML file such as this. The problem may also be halfspaces, boxes or conjunctions.

    \b
        problem = "stumps"
        points = "rows.csv"
    """
    from relsmart.api import certifying

    loaded = load(spec, settings)
    goals = [click.FLOAT(number) for given in errors for number in given.split(",")]
    found = certifying.certify(loaded, errors=goals or certifying.ERRORS, out=out or f"results/certify-{loaded.name}")
    click.echo("\n".join([f"{found}\n", *found.files]))
