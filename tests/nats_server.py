"""A real `nats-server` on loopback, and a client of it that is not swfc's."""

import subprocess
import uuid
from contextlib import asynccontextmanager, contextmanager

import nats

from tests.servers import free_port, program, wait_for_port


class NatsServer:
    def __init__(self, folder, options):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self._command = [program("nats-server"), "-a", "127.0.0.1", "-p", str(self.port), *options]
        self._folder = folder

    def start(self):
        self._process = subprocess.Popen(self._command, cwd=self._folder, stderr=subprocess.DEVNULL)
        wait_for_port(self.port, self._process)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    @asynccontextmanager
    async def client(self, **options):
        client = await nats.connect(f"nats://{self.address}", connect_timeout=30, **options)
        try:
            yield client
        finally:
            await client.close()


@contextmanager
def nats_server(folder, *options):
    server = NatsServer(folder, options or ("-js", "-sd", str(folder)))
    server.start()
    try:
        yield server
    finally:
        server.stop()


def unique():
    return f"n{uuid.uuid4().hex[:12]}"
