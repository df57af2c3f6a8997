"""The commands that check the paper and certifiers."""

from typing import Any

import click

from relsmart_flows import terminal
from relsmart_flows.commands.options import PATH, cluster_options, complete_spec, examples, inline_option


@click.command(epilog=examples("claims", "claims --n 1e20 --beta 0.05"))
@click.option("--n", help="The number of points, up to 1e100.  [default: 1e100]")
@click.option("--beta", type=float, help="Between 0 and 1/8, as in the paper.  [default: 0.05]")
@click.option("--out", metavar="DIR", type=PATH, default="results/claims", show_default=True)
def claims(n: str | None, beta: float | None, out: str) -> None:
    """Check the paper's statements by computing them."""
    from relsmart.api import paper_claims

    given: dict[str, Any] = {key: value for key, value in {"n": n, "beta": beta}.items() if value is not None}
    terminal.print_claims(paper_claims.claims(**given, out=out), out)


@click.command(
    epilog=examples(
        "audit --certifier repeat",
        "audit --certifier mine.py:certify --set n=1000 --set m=50,200",
        "audit my.toml",
    )
)
@click.argument("spec", required=False, shell_complete=complete_spec)
@click.option("--certifier", help="A built-in certifier or a plug-in.")
@click.option("--learner", help="The learner that it certifies.  [default: the one that it names]")
@click.option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Override a key of the spec.")
@click.option("--out", metavar="DIR", type=PATH, help="A path or s3:// address.  [default: results/audit-CERTIFIER]")
@cluster_options
@inline_option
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
