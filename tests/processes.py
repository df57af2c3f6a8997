"""Real processes for tests: start them, see what they listen on, and see what they leave behind."""

import atexit
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[1]
NOTICE_DEATH_SOON = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "300"}
_QUIET_RAY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
}
PATIENCE = 120  # seconds; only a failing test waits this long


def wait_for(condition, what):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}."
        time.sleep(0.05)
    return value


def wait_while_running(process, condition):
    """Like `wait_for`, but fails at once, with its output, if a process from `Sandbox.start` ends first."""

    def check():
        ended, value = process.poll() is not None, condition()
        assert value or not ended, process.log.read_text()
        return value

    return wait_for(check, process.log.read_text)


def wait_for_match(process, pattern):
    """The groups of the first match in the output of a process from `Sandbox.start`."""
    return wait_while_running(process, lambda: re.search(pattern, process.log.read_text())).groups()


def silent_port():
    """A port where nothing listens. It stays bound, so that the system gives it to nobody who asks for any port."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # a server may still ask for it by number
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


class Sandbox:
    """An empty home, working folder and TMPDIR, and none of the switches that silence Ray and Prefect.

    Python's calls to the outside are intercepted, and fail the test at its end. Descendants are known by a
    variable that they inherit, so that orphans are found too.
    """

    def __init__(self, root):
        self.root = root
        self.home, self.work, self.tmp = root / "home", root / "work", root / "tmp"
        for folder in (self.home, self.work, self.tmp):
            folder.mkdir()
        self.contacts = root / "contacts.txt"
        ours = ("DO_NOT_TRACK", "PREFECT_", "PYTHONPATH", "RAY_", "XDG_")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)} | {
            "HOME": str(self.home),
            "OUTSIDE_CONTACTS": str(self.contacts),
            "PYTHONPATH": str(ROOT / "tests" / "offline"),
            "SPT_NOENV": "1",  # or Ray overwrites a process's environment with its title
            "TMPDIR": str(self.tmp),
        }
        self._started, self._socket_folders = [], []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        while left := self.processes():
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        for process in self._started:
            process.kill()
            process.wait()
        for folder in self._socket_folders:
            shutil.rmtree(folder, ignore_errors=True)
        assert not self.contacts.exists(), self.contacts.read_text()

    def run(self, *command, **env):
        return subprocess.run(
            command, cwd=self.work, env=self.env | env, capture_output=True, text=True, timeout=2 * PATIENCE
        )

    def python(self, code, **env):
        """The output of a script that must succeed."""
        done = self.run(sys.executable, "-c", code, **env)
        assert done.returncode == 0, done.stderr
        return done

    def start(self, *command, **env):
        """A process in the background, with its output in the file `.log`."""
        log = self.root / f"process-{len(self._started)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                command, cwd=self.work, env=self.env | env, stdout=output, stderr=subprocess.STDOUT
            )
        process.log = log
        self._started.append(process)
        return process

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("OUTSIDE_CONTACTS") == str(self.contacts):
                    found.append(process)
        return found

    def pids_of(self, name):
        found = set()
        for process in self.processes():
            with suppress(psutil.Error):  # any of them may end while we look
                if process.name() == name:
                    found.add(process.pid)
        return found

    def wait_until_empty(self):
        wait_for(lambda: not self.processes(), lambda: f"{self.processes()} to end")

    def listeners(self):
        """The process's name and arguments, the IP address and the port of every listening TCP socket."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                for connection in process.net_connections("tcp"):
                    if connection.status == psutil.CONN_LISTEN:
                        host = ip_address(connection.laddr.ip.removeprefix("::ffff:"))
                        found.append(([process.name(), *process.cmdline()], host, connection.laddr.port))
        return found

    def port_of(self, word):
        """The one port of the processes that have this word as their name or as an argument."""
        (port,) = {port for words, _, port in self.listeners() if word in words}
        return port

    def ray_head(self, *, cpus):
        """A cluster's head, started as an administrator would, on loopback. Gives the address to join."""
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")  # stops its metadata probes
        self.env |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        head = self.start(
            *(BIN / "ray", "start", "--block", "--head", "--port=0", f"--num-cpus={cpus}"),
            *([f"--ray-client-server-port={silent_port()}"] if find_spec("grpc") else []),
            *("--include-dashboard=false", "--temp-dir", self.socket_folder()),
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
            **_QUIET_RAY | NOTICE_DEATH_SOON,
        )
        wait_for_match(head, "Ray runtime started")
        return f"127.0.0.1:{self.port_of('gcs_server')}"

    def ray_node(self, address, *, cpus, **env):
        """The process of a second node. `ray start --address` would leave loopback for the machine's address."""
        script = f"""
import signal
from ray._private.node import Node
from ray._private.parameter import RayParams

node = Node(RayParams(gcs_address={address!r}, num_cpus={cpus}, temp_dir={self.socket_folder()!r}))
print("Joined", flush=True)
signal.pause()
"""
        node = self.start(sys.executable, "-c", script, **_QUIET_RAY | env)
        wait_for_match(node, "Joined")
        return node

    def socket_folder(self):
        self._socket_folders.append(tempfile.mkdtemp(dir="/tmp"))  # short enough for a socket's path
        return self._socket_folders[-1]


def kill_tree(process):
    """Kill a process that a test started and all its descendants at once, as a power cut would."""
    root = psutil.Process(process.pid)
    for member in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
