"""The commands that read or pool results folders."""

import click

from relsmart_flows import terminal
from relsmart_flows.commands.options import PATH, examples, folder_argument


@click.command(epilog=examples("status results/theorem-3.1"))
@folder_argument
def status(folder: str) -> None:
    """Show a folder's progress, precision and failures, also during a run."""
    from relsmart.api import reading
    from relsmart.hunting.stored import hunt_status

    click.echo(hunt_status(folder) or reading.status(folder))


@click.command(
    epilog=examples(
        "fit results/small --latex > table.tex",
        "fit results/small --eta 0.1 --csv",
        "fit results/small --where learner=erm,oig --where status=ok",
    )
)
@folder_argument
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
    """Print a folder's tables, fitted again without sampling.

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
        shown = summary.whole_tables(results.where(**where), table)
        click.echo("\n\n".join(each.latex() if latex else each.text() for each in shown))


@click.command(epilog=examples("report results/theorem-3.1"))
@folder_argument
def report(folder: str) -> None:
    """Write report.html, and each figure as PDF, SVG and PNG."""
    from relsmart.api import reporting

    click.echo(reporting.report(folder))


@click.command(epilog=examples("merge laptop/gap s3://bucket/gap --out pooled"))
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=PATH)
@click.option("--out", metavar="DIR", type=PATH, required=True, help="A new folder, or one of them.")
def merge(folders: tuple[str, ...], out: str) -> None:
    """Pool folders: different seeds add, and the same block counts once."""
    from relsmart.api import merging

    terminal.print_results(merging.merge(folders, out))


@click.command(epilog=examples("replay results/mine", "replay results/mine 3f9c0a1b2d4e5f60/1000 --block 2"))
@folder_argument
@click.argument("cell", required=False)
@click.option("--block", type=int, help="The block's number.  [default: the one that failed, or 0]")
@click.option("--seed", type=int, help="One of the folder's seeds.")
@click.option("--spec", metavar="SPEC", help="Find the plug-ins and inputs through this spec.")
def replay(folder: str, cell: str | None, block: int | None, seed: int | None, spec: str | None) -> None:
    """Repeat one block in this process: by default, the first that failed."""
    from relsmart.api import replaying

    means = replaying.replay(folder, cell, block=block, seed=seed, spec=spec)
    terminal.print_frame(means.sort("mean", descending=True).head(20), "The block ran. Its worst targets:")
