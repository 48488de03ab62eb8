import click

from stainwatch.collecting import collecting_seldom


@click.command("scheduler")
def command() -> None:
    """Open, remind and close rounds, and re-send pending work."""
    import threading

    with collecting_seldom():
        from monitor.program.core import logs
        from stainwatch import runtime
        from workers.scheduler import run_scheduler

    logs.start()
    run_scheduler(runtime.open_service(), stopping=threading.Event())
