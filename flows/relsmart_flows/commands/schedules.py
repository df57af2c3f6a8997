"""The command `schedule`."""

from typing import Any

import click

from relsmart_flows.commands.hunts import read_request, request_options
from relsmart_flows.commands.options import cluster_options, complete_spec, examples, out_option, verbose_option

_HUNT = "hunt"
_OWN = ("cron", "timezone", "budget", "take_over", "out", "workers", "address", "verbose")


@click.command(
    epilog=examples(
        'schedule my.toml --cron "0 2 * * *" --timezone Europe/Paris --budget 6h',
        'schedule hunt --points 8 --m 3 --maximise "oig - erm" --cron "0 2 * * *"',
    )
)
@click.argument("spec", shell_complete=complete_spec)
@click.option("--cron", required=True, help="When to run, as five cron fields.")
@click.option("--timezone", help="The zone that the cron fields are in.  [default: this machine's]")
@click.option("--budget", metavar="TIME", default="1h", show_default=True, help="How long each run samples.")
@click.option("--take-over", is_flag=True, help="Move the schedule here from another machine.")
@out_option
@cluster_options
@verbose_option
@request_options(hidden=True)
def schedule(spec: str, **options: Any) -> None:
    """Run a sweep or a hunt on a schedule, going further each time. Stays in the foreground.

    For a hunt, SPEC is the word hunt, and the options of `relsmart hunt` say what to look for.
    """
    from relsmart_flows.schedule import schedule, schedule_hunt

    own = {key: options.pop(key) for key in _OWN}
    if spec == _HUNT:
        schedule_hunt(read_request(options), **own)
    elif given := [key.replace("_", "-") for key, value in options.items() if value not in (None, ())]:
        raise click.UsageError(f"--{given[0]} is an option of `relsmart schedule {_HUNT}`, and not of a sweep.")
    else:
        schedule(spec, **own)
