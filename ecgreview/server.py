"""Serving the site: with a worker inside the process on a laptop, and with gunicorn beside a broker."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import waitress
from django.conf import settings
from django.db import connection

from annotations.errors import Refusal
from annotations.work import workers
from ecgreview.celery import embedded_worker

_EVERY_ADDRESS = ("0.0.0.0", "::")


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "No such address"
        raise Refusal(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from error


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    return str(settings.SITE_URL or f"http://{host}:{port}")


@contextmanager
def working() -> Iterator[None]:
    """Make sure that jobs get done. On Ctrl+C or SIGTERM, replies that are on their way are stored first."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with nullcontext() if settings.REDIS_URL else embedded_worker():
        try:
            with suppress(KeyboardInterrupt):
                yield
        finally:
            workers.stopping.set()


def serve(listener: socket.socket) -> None:
    """Answer requests until interrupted."""
    connection.close()
    if settings.REDIS_URL and sys.platform != "win32":
        listener.set_inheritable(True)
        options = [f"--bind=fd://{listener.fileno()}", "--config=python:ecgreview.gunicorn"]
        os.execv(sys.executable, [sys.executable, "-m", "gunicorn", *options])

    from ecgreview.wsgi import application

    waitress.serve(
        application,
        sockets=[listener],
        threads=8,
        # Django's settings say whether a proxy's headers are believed, as they do under gunicorn.
        clear_untrusted_proxy_headers=False,
        max_request_body_size=2**35,
        _quiet=True,
    )
