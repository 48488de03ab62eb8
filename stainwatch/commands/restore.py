from pathlib import Path

import click

from stainwatch.output import INPUT_FILE


@click.command("restore")
@click.argument("file", type=INPUT_FILE)
def command(file: Path) -> None:
    """Load a backup into an empty SQLite or PostgreSQL database."""
    from monitor.program.operations.backups import restore
    from stainwatch import runtime
    from stainwatch.stopping import unwinding_on_stop

    with unwinding_on_stop(), runtime.reaching_database():
        rows = restore(runtime.create_service(runtime.load_settings()), file)
    click.echo(f"Restored {rows:,} rows from {file}.")
