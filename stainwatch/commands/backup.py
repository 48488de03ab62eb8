from pathlib import Path

import click


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Save the whole program to one new FILE, while it runs."""
    from monitor.errors import InputError
    from monitor.program.operations.backups import back_up
    from stainwatch import runtime
    from stainwatch.stopping import unwinding_on_stop

    try:
        with unwinding_on_stop(), runtime.reaching_database():
            rows = back_up(runtime.existing_service(), file)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from error
    click.echo(f"Saved {rows:,} rows to {file}.")
