"""`muster completion`."""

import click
from click.shell_completion import get_completion_class

from app.cli.options import examples, with_session
from app.cli.session import Session


@click.command(
    epilog=examples(
        "muster completion bash >> ~/.bashrc",
        "muster completion zsh >> ~/.zshrc",
        "muster completion fish > ~/.config/fish/completions/muster.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@with_session
def completion(session: Session, shell: str) -> None:
    """Print a shell's script for completing commands and keys."""
    completer = get_completion_class(shell)
    assert completer, "click knows all three"
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "muster", "_MUSTER_COMPLETE").source()
    session.show({"shell": shell, "script": script}, lambda _: script)
