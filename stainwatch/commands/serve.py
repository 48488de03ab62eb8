import click

from stainwatch.collecting import collecting_seldom


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True)
def command(host: str, port: int) -> None:
    """Run the site and, with no broker set, its workers and scheduler."""
    with collecting_seldom():
        from monitor.program.accounts import first_run
        from monitor.program.core import logs
        from stainwatch import runtime
        from stainwatch.serving import serve

    settings = runtime.load_settings()
    if "base_url" not in settings.model_fields_set:
        settings = settings.model_copy(update={"base_url": f"http://127.0.0.1:{port}"})
    logs.start()
    service = runtime.open_service(runtime.with_secret_key(settings), create=True)

    def announce() -> None:
        click.echo(f"Stainwatch is running at {settings.base_url}")
        with service.write() as tx:
            link = first_run.setup_link(tx)
        if link:
            click.echo(f"Open this link to create the administrator. It works once:\n{link}")

    serve(service, host, port, announce)
