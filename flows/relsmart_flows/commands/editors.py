"""The commands that serve editors and shells."""

import click
from click.shell_completion import get_completion_class

from relsmart_flows import terminal
from relsmart_flows.commands.options import examples


@click.command(epilog=examples("schema > relsmart.schema.json"))
def schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    from relsmart.specs.loading import json_schema

    terminal.print_json(json_schema())


@click.command(epilog=examples("completion bash >> ~/.bashrc", "completion zsh >> ~/.zshrc"))
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that turns on completion in a shell."""
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(click.get_current_context().find_root().command, {}, "relsmart", "_RELSMART_COMPLETE").source())
