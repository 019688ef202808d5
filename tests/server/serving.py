"""Starts servers on loopback for tests: in a thread, or as the command."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from swfc.server import Server
from tests.workflows import source

TOKEN = "a-token-for-the-tests"


def workflow(name, text, version="1.0.0"):
    """A whole definition, from all but its header."""
    return source(text).replace("name: example, version: 1.0.0", f"name: {name}, version: {version}", 1)


def until(condition, seconds=60):
    """The first true value of the function."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "It did not come to pass"
        time.sleep(0.02)
    return found


def client_of(url, token=None):
    headers = {} if token is None else {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


@contextmanager
def hosting(app):
    """The address of any ASGI application, served from a thread."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", lifespan="on"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            until(lambda: server.started or not thread.is_alive())
            assert server.started
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(*workflows, **settings):
    """A client that sends the token, if there is one. Its `base_url` is the server's."""
    server = Server(*workflows, **settings)
    with hosting(server) as url, client_of(url, settings.get("token")) as client:
        try:
            yield client
        finally:
            server.service.stopping = True


@contextmanager
def command(folder, *arguments, token=None):
    """A client of `swfc serve`, with its `process`, and `logged()` for the records of its log."""
    log = folder / f"serve-{time.monotonic_ns()}.log"
    environment = os.environ | ({} if token is None else {"SWFC_TOKEN": token})
    argv = [sys.executable, "-m", "swfc", "serve", "--port", "0", *map(str, arguments)]

    def logged():
        return [json.loads(line) for line in log.read_text().split("\n")[:-1] if line.startswith("{")]

    def address():
        assert process.poll() is None, log.read_text()
        return next((record["url"] for record in logged() if "url" in record), None)

    with (
        log.open("w") as errors,
        subprocess.Popen(argv, cwd=folder, env=environment, stderr=errors) as process,
    ):
        try:
            with client_of(until(address), token) as client:
                client.process, client.logged, client.log = process, logged, log
                yield client
        finally:
            process.kill()
