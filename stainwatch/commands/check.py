import click


@click.command("check")
@click.argument("part", type=click.Choice(["refits", "background", "scheduler"]))
def command(part: str) -> None:
    """Exit with 1 if a queue or the scheduler has stalled. For health checks."""
    from monitor.program.operations import status
    from stainwatch import runtime

    with runtime.reaching_database(), runtime.create_service(runtime.load_settings()).read() as session:
        state = status.read(session)
    stalled = {one.queue.value: one.stalled for one in state.queues} | {"scheduler": state.scheduler_stalled}
    if stalled[part]:
        raise click.ClickException(f"{part} has stalled.")
    click.echo("ok")
