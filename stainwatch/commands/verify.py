import click

MOST_SHOWN = 50


@click.command("verify")
@click.option("--all", "show_all", is_flag=True, help=f"Show more than {MOST_SHOWN} differences per check.")
def command(show_all: bool) -> None:
    """Check published reports against their checksums, the database and a recomputation.

    Prints each difference, and exits with 1 if there is any. Figures whose method has changed since
    they were issued are not recomputed, and a note says so.
    """
    from monitor.program.publishing.verify import verify
    from monitor.wording import counted
    from stainwatch.runtime import open_service

    counts = []
    for check in verify(open_service()):
        counts.append(count := len(check.differences))
        click.echo(f"{check.subject}: {counted(count, 'difference') if count else 'verified'}")
        for line in [*check.differences[: None if show_all else MOST_SHOWN], *check.notes]:
            click.echo(f"  {line}")
    if any(counts):
        click.echo(f"Found {counted(sum(counts), 'difference')}.")
        raise SystemExit(1)
    click.echo("No differences." if counts else "Nothing has been published yet.")
