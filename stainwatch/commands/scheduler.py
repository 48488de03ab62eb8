import click


@click.command("scheduler")
def command() -> None:
    """Open, remind and close rounds, and re-send pending work."""
    import threading

    from stainwatch import logs, runtime
    from workers.scheduler import run_scheduler

    logs.start()
    run_scheduler(runtime.open_service(), stopping=threading.Event())
