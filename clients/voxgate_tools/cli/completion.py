import click
from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete

from voxgate_tools.cli import main

SHELLS: dict[str, type[ShellComplete]] = {
    "bash": BashComplete,
    "zsh": ZshComplete,
    "fish": FishComplete,
}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)))
def command(shell: str) -> None:
    """Print the completion script for a shell.

    \b
    In ~/.bashrc:  eval "$(voxgate completion bash)"
    In ~/.zshrc:   eval "$(voxgate completion zsh)"
    For fish:      voxgate completion fish > ~/.config/fish/completions/voxgate.fish
    """
    click.echo(SHELLS[shell](main, {}, "voxgate", "_VOXGATE_COMPLETE").source())
