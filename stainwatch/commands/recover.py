import click


@click.command("recover")
@click.argument("email")
@click.option("--administrator", is_flag=True, help="Make this person an administrator, adding them if new.")
def command(email: str, administrator: bool) -> None:
    """Let a locked-out person back in, by printing a one-time link.

    Their password, two-step sign-in, sessions and API tokens end at once.
    """
    from monitor.program.accounts import first_run
    from stainwatch.runtime import open_service, reaching_database

    with reaching_database(), open_service().write() as tx:
        link = first_run.recover(tx, email, promote=administrator)
    click.echo(f"Open this link to choose a password. It works once:\n{link}")
