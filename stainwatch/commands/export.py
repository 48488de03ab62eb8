import shlex
from pathlib import Path

import click

from monitor.errors import InputError


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace an earlier export in DIR.")
def command(folder: Path, force: bool) -> None:
    """Write all results, and their settings, as files for `analyze`.

    The files hold open rounds' answers and case ids: keep them from labs.
    """
    from monitor.errors import Conflict
    from monitor.program.core.access import OPERATOR
    from monitor.program.operations.exports import RESULTS, SETTINGS, export_results
    from stainwatch.runtime import open_service

    results, settings = folder / RESULTS, folder / SETTINGS
    if not force and (taken := [path for path in (results, settings) if path.exists()]):
        raise InputError(f"{taken[0]} already exists. Choose another folder, or give --force.")
    service = open_service()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, pieces in export_results(service, OPERATOR).items():
            with (folder / name).open("wb") as file:
                file.writelines(pieces)
    except Conflict as error:
        raise InputError(str(error)) from error
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    again = shlex.join(["stainwatch", "analyze", str(results), "--settings", str(settings)])
    click.echo(f"Wrote {results} and {settings}. To analyse them:\n  {again}")
