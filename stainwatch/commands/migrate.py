import click


@click.command("migrate")
def command() -> None:
    """Create the database's tables, or upgrade them to this release."""
    from monitor.program.core.schema import migrate
    from stainwatch import runtime

    with runtime.reaching_database():
        migrate(runtime.create_service(runtime.load_settings()).writer)
    click.echo("The database is up to date.")
