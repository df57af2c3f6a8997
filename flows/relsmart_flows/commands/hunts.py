"""The command `hunt`."""

from functools import partial
from typing import Any

import click

from relsmart_flows.commands.options import (
    PATH,
    Decorator,
    budget_option,
    cluster_options,
    examples,
    inline_option,
    run_job,
    together,
    verbose_option,
)


def request_options(*, hidden: bool = False) -> Decorator:
    """The options that say what to hunt for. Their defaults are left to `relsmart.hunt`."""
    option = partial(click.option, hidden=hidden)
    return together(
        option("--points", type=int, metavar="N", help="The number of points, up to 12.  [required]"),
        option("--m", multiple=True, metavar="SIZES", help="Sample sizes, such as 3 or 1,2,3.  [required]"),
        option("--maximise", "--maximize", metavar="SCORE", help="An expression, or file.py:function.  [required]"),
        option("--where", metavar="CONDITION", help="Keep only the rows of which this holds."),
        option("--measure", multiple=True, metavar="NAMES", help="More learners or certifiers for classes.parquet."),
        option("--marginal", multiple=True, metavar="WEIGHTS", help="Such as 3,1,1,1. May be repeated."),
        option("--family", metavar="subsets", help="The marginals on which `best` must be sound."),
        option("--symmetries", metavar="none|permutations|all", help="What a function of the hypotheses ignores."),
        option("--search", is_flag=True, default=None, help="Search, also on 5 points or fewer."),
        option("--vary-marginal", is_flag=True, default=None, help="Search over marginals too."),
        option("--evaluations", type=int, metavar="N", help="The most classes to search.  [default: up to 10000]"),
        option("--seed", type=int, metavar="N", help="The seed of a search.  [default: 1]"),
        option("--top", type=int, metavar="N", help="How many classes to print and save.  [default: 5]"),
    )


def read_request(options: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `relsmart.hunt`, from those of `request_options` that were given."""
    from relsmart.specs.loading import read_overrides

    request = {key: value for key, value in options.items() if value not in (None, ())}
    for key in ("points", "m", "maximise"):
        if key not in request:
            raise click.UsageError(f"Missing option '--{key}'.")
    for key in request.keys() & {"m", "measure"}:
        request[key] = read_overrides([f"{key}={','.join(request[key])}"])[key]
    if "marginal" in request:
        request["marginal"] = [read_overrides([f"marginal={text}"])["marginal"] for text in request["marginal"]]
    return request


@click.command(
    epilog=examples(
        'hunt --points 4 --m 3 --maximise "erm - oig"',
        'hunt --points 5 --m 1,2,3 --maximise "-size" --where "oig_worst > erm"',
        "hunt --points 8 --m 3 --maximise mine.py:score --vary-marginal --refine --budget 30m",
    )
)
@request_options()
@click.option("--out", metavar="DIR", type=PATH, help="A path or s3:// address.  [default: results/hunt-ID]")
@cluster_options
@inline_option
@budget_option
@click.option("--refine", is_flag=True, help="Go on searching until the budget is spent.")
@verbose_option
def hunt(
    out: str | None, workers: int | None, address: str | None, inline: bool, budget: str | None, refine: bool,
    verbose: bool, **options: Any,
) -> None:  # fmt: skip
    """Find the classes with the highest score.

    On up to 5 points it measures every class, once for each symmetry type. On more it searches, and what it finds
    is no proof. The score and --where are polars SQL over size, vc, m and the exact learners and certifiers, with
    underscores for hyphens.
    """
    from relsmart.api.hunting import HuntSession
    from relsmart.api.running import check_engine

    check_engine(inline=inline, workers=workers, address=address)
    session = HuntSession(read_request(options), out, budget, refine)
    findings = run_job(session, inline=inline, workers=workers, address=address, verbose=verbose)
    click.echo(f"{findings.table.text()}\n")
    click.echo("\n".join(f"{session.folder}/{name}" for name in findings.files))
