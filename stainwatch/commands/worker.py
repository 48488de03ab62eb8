import click

from stainwatch.collecting import collecting_seldom


@click.command("worker")
@click.option(
    "--queue",
    type=click.Choice(["refits", "background"]),
    required=True,
    help="refits raise alerts; background does all the rest. Run at least one of each.",
)
def command(queue: str) -> None:
    """Run a Celery worker. Needs STAINWATCH_BROKER_URL."""
    import os

    with collecting_seldom():
        from monitor.errors import InputError
        from monitor.program.core import logs
        from monitor.program.tables.operations import Queue
        from stainwatch import runtime
        from stainwatch.stopping import unwinding_on_stop
        from workers.worker import run_worker

    settings = runtime.load_settings()
    if settings.embedded:
        raise InputError("Set STAINWATCH_BROKER_URL. Without a broker, `stainwatch serve` runs the workers.")
    logs.start()
    if hasattr(os, "nice"):  # Windows has none
        os.nice(10)  # where they share a machine, a lab waiting for its receipt goes before a refit
    with unwinding_on_stop(is_failure=False):
        raise SystemExit(run_worker(runtime.open_service(settings), Queue(queue)))
