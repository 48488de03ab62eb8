"""Serve the site until interrupted."""

import gc
import sys
from collections.abc import Callable
from contextlib import nullcontext

from flask import Flask
from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from monitor.documents.figures import svg_chart
from monitor.errors import InputError
from monitor.program.core.service import Service
from stainwatch.lanes import Lanes
from stainwatch.stopping import unwinding_on_stop
from web.app import LARGEST_REQUEST, create_app
from workers.embedded import running_embedded


def create_site_server(
    app: Flask, host: str, port: int, *, behind_proxy: bool
) -> BaseWSGIServer | MultiSocketServer:
    return create_server(
        app,
        host=host,
        port=port,
        _dispatcher=Lanes(),  # type: ignore[arg-type]
        # Browsers stay connected. By default 100 of them would lock everyone else out for two minutes.
        connection_limit=500,
        channel_timeout=15,
        cleanup_interval=5,
        ident="Stainwatch",
        max_request_body_size=LARGEST_REQUEST,
        clear_untrusted_proxy_headers=not behind_proxy,
    )


def serve(service: Service, host: str, port: int, announce: Callable[[], None]) -> None:
    app = create_app(service)
    try:
        server = create_site_server(app, host, port, behind_proxy=bool(service.settings.trusted_proxies))
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from error
    # Loads matplotlib now, and not in the middle of a rush of submissions.
    svg_chart(lambda figure: None)()
    gc.freeze()  # a full collection would otherwise stop every request to walk the libraries' objects
    # A request gives up the interpreter at every query, and would wait 5 ms each time behind a refit.
    sys.setswitchinterval(0.0005)
    workers = running_embedded(service) if service.settings.embedded else nullcontext()
    with unwinding_on_stop(is_failure=False), workers:
        announce()
        server.run()
