"""The `stainwatch` command: one subcommand per module of `stainwatch.commands`."""

import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from monitor.errors import InputError
from monitor.free_text import without_controls
from monitor.option_wording import with_flags
from stainwatch import commands
from stainwatch.collecting import collecting_seldom

LONG_RUNNING = ("scheduler", "serve", "worker")  # these collect seldom only while they load


class BadInput(click.ClickException):
    exit_code = 2


def _is_path(word: str) -> bool:
    """A file is named as it is on disk, in whatever encoding."""
    return os.path.lexists(word) or os.path.isdir(os.path.dirname(word))


def _command_name(module: str) -> str:
    """A module whose command is a Python keyword ends in an underscore."""
    return module.rstrip("_").replace("_", "-")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_command_name(module.name) for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if _command_name(module.name) == cmd_name:
                command: click.Command = import_module(f"{commands.__name__}.{module.name}").command
                return command
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = [word if _is_path(word) else without_controls(word) for word in args]
        return super().parse_args(ctx, typed)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            message = "\n".join([str(error), *getattr(error, "__notes__", ())])
            raise BadInput(with_flags(message, self._flags(ctx))) from error

    def _flags(self, ctx: click.Context) -> dict[str, str]:
        """How the command that ran spells each of its options."""
        command = self.get_command(ctx, ctx.invoked_subcommand or "")
        params = command.get_params(ctx) if command else []
        return {str(one.name): one.opts[0] for one in params if isinstance(one, click.Option)}


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stainwatch")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Quality control for immunohistochemistry proficiency testing."""
    # The matrices are small, and BLAS threads of several processes fight over the cores.
    # This has effect only before NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Likewise before Arrow loads. Its own allocator holds on to some 25 MB that NumPy's arrays cannot reuse.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if ctx.invoked_subcommand not in LONG_RUNNING:
        ctx.with_resource(collecting_seldom())
