"""A Prefect server that tests can lose, and a sweep that they can hold up meanwhile."""

import socket
from contextlib import contextmanager, suppress
from threading import Thread

import httpx

from processes import silent_port

LOGIN = "me:secret"

# A learner that the test can hold up or break, through files in the folder that SWITCHES names.
PLUGIN = """
import os, pathlib, time

class Memory:
    seconds = 1e-4

    def fit(self, points, labels):
        if folder := os.environ.get("SWITCHES"):
            switches = pathlib.Path(folder)
            if (switches / "break").exists():
                raise ZeroDivisionError("as asked")
            doomed = "DOOMED" in os.environ
            while (switches / "hold").exists() or doomed:
                (switches / ("doomed" if doomed else "held")).touch()
                time.sleep(0.05)
        self.known = dict(zip(points, labels))

    def predict(self, points):
        return [self.known.get(point, 0) for point in points]
"""
SPEC = """
problem = "thresholds"
n = 6
m = [1, 2, 3, 4, 5, 6]
learners = ["erm", "mine.py:Memory"]
certifiers = []
trials = 500
sampler = "literal"
"""


def write_spec(sandbox):
    folder = sandbox.root / "spec"
    folder.mkdir()
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "spec.toml").write_text(SPEC)
    sandbox.env["SWITCHES"] = str(sandbox.root)
    return folder / "spec.toml"


class SharedServer:
    """A real server, with the sandbox that its processes are in."""

    def __init__(self, server, sandbox):
        self.server, self._sandbox = server, sandbox
        self.env = {"PREFECT_API_URL": server.api_url, "PREFECT_API_AUTH_STRING": LOGIN}

    def read(self, kind, **filters):
        url = f"{self.server.api_url}/{kind}/filter"
        return httpx.post(url, json=filters, auth=tuple(LOGIN.split(":")), trust_env=False, timeout=60).json()

    @contextmanager
    def frozen(self):
        """Connections are accepted, and never answered."""
        processes = self._sandbox.processes()
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                process.resume()


class Link:
    """A port that leads to another on loopback while it is up, and refuses connections while it is down."""

    def __init__(self, target):
        self.port, self._target, self._sockets = silent_port(), target, []
        self.url = f"http://127.0.0.1:{self.port}"

    def up(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self._sockets.append(listener)
        Thread(target=self._accept, args=[listener], daemon=True).start()

    def down(self):
        while self._sockets:
            with self._sockets.pop(0) as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self, listener):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                self._sockets += ends
                for way in (ends, ends[::-1]):
                    Thread(target=self._copy, args=way, daemon=True).start()

    @staticmethod
    def _copy(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
