from typing import IO, Any

import click

from monitor.errors import InputError


@click.command()
@click.argument("file", type=click.File("wb", lazy=True), default="-")
@click.option("--labs", default=40, show_default=True)
@click.option("--rounds", default=12, show_default=True)
@click.option("--cores", default=50, show_default=True)
@click.option(
    "--markers",
    default="ER,PR",
    show_default=True,
    help="Ready-made markers take their own scales, and any other is in percent.",
)
@click.option("--fault", "faults", multiple=True, help="A fault to plant; may be repeated.")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
def command(file: IO[bytes], **options: Any) -> None:
    """Write a synthetic program as a CSV file for `analyze`, or to standard output.

    \b
    A fault is a kind and its details:
      --fault "under lab=7 from=5 until=8 size=1"
      --fault "under lab=10-17 from=9 change=lot"    a bad lot shared by eight labs
      --fault "rotated lab=3 round=12 marker=PR"

    The kinds are under, over, rotated, mirrored, flipped, shifted, swapped (ER and PR), uninterpretable and
    balanced (errors both ways).
    """
    import pyarrow as pa
    import pyarrow.csv

    from stainwatch.api.planning import simulate

    if str(getattr(file, "name", "")).lower().endswith((".xlsx", ".xls", ".ods")):
        raise InputError("The table is written as CSV. Give the file a name that ends in .csv.")
    table = simulate(**options)
    labelled = pa.Table.from_pandas(table).append_column("origin", pa.repeat("synthetic", len(table)))
    try:
        file.flush()  # opens it, now that there is something to write
        pyarrow.csv.write_csv(labelled, file)
    except (OSError, click.FileError) as error:
        raise InputError(f"Cannot write the table: {error}") from error
    click.echo(f"Wrote {len(table):,} synthetic calls. None comes from a real lab or patient.", err=True)
