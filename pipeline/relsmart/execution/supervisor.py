"""Child processes that cannot outlive us, even if we are killed.

A small supervisor stands between us and the command. Its standard input is a pipe that only we hold, so
it reads end-of-file however we end. It then kills the command's whole session, which also holds the
grandchildren that made process groups of their own, as Ray's workers do.
"""

import os
import secrets
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil


@dataclass(frozen=True)
class Child:
    """A supervised command."""

    _supervisor: "subprocess.Popen[bytes]"
    _output: IO[bytes]

    def ended(self, timeout: float = 0) -> bool:
        """Whether the command and all its descendants are gone, waiting up to `timeout` seconds."""
        with suppress(subprocess.TimeoutExpired):
            self._supervisor.wait(timeout)
        return self._supervisor.returncode is not None

    def last_words(self) -> str:
        """The end of the output of a quiet command that has ended, to append to an error message."""
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").splitlines()
        return "".join(f"\n    {line}" for line in lines[-20:])


def scratch_path(parent: str | None = None) -> Path:
    """An unguessable name for the `scratch` of `supervised`, by default in the temporary folder."""
    return Path(parent or tempfile.gettempdir(), f"relsmart-{secrets.token_urlsafe(6)}")


@contextmanager
def supervised(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path | None = None,
    quiet: bool = False,
    share: Sequence[int] = (),
    scratch: Path | None = None,
    grace: float = 0,
) -> Iterator[Child]:
    """Run a command until the block ends or this process dies.

    Parameters
    ----------
    quiet
        Keep the command's output for `Child.last_words`. Otherwise it joins our standard error.
    share
        File descriptors that the command inherits.
    scratch
        A new private folder that lasts as long as the command and its descendants. The supervisor both makes
        and deletes it, so there is no moment at which our death would leave it behind.
    grace
        Seconds that the command has between SIGTERM and SIGKILL.
    """
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [sys.executable, "-P", __file__, str(grace), scratch or "", cwd or ".", *command],
            env=env,
            stdin=subprocess.PIPE,
            stdout=output if quiet else 2,
            stderr=subprocess.STDOUT,
            pass_fds=share,
            start_new_session=True,  # Ctrl-C reaches us alone, and we stop things in order
        ) as supervisor,
    ):
        try:
            yield Child(supervisor, output)
        finally:
            supervisor.send_signal(signal.SIGUSR1)  # the pipe alone would not do if we have forked since
            supervisor.wait()


def _kill_session(session: int) -> None:
    """Kill until nobody is left: a process may fork while its siblings die."""
    found = True
    while found:
        found = False
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == session and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    os.kill(pid, signal.SIGKILL)
                    found = True
        time.sleep(0.01 * found)


def _supervise(grace: str, scratch: str, cwd: str, *command: str) -> None:
    signalled, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        signal.signal(number, lambda *_: None)
    if scratch:
        Path(scratch).mkdir(mode=0o700)
    child = subprocess.Popen(command, cwd=cwd, stdin=subprocess.DEVNULL, close_fds=False, start_new_session=True)
    while child.poll() is None:
        ready, _, _ = select.select([sys.stdin, signalled], [], [])
        # Slurm and systemd send SIGTERM to every process of a job. Our parent has it too, and stops us in its turn.
        if sys.stdin in ready or set(os.read(signalled, 64)) - {signal.SIGCHLD, signal.SIGTERM}:
            break
    child.terminate()
    with suppress(subprocess.TimeoutExpired):
        child.wait(float(grace))
    _kill_session(child.pid)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    child.wait()


if __name__ == "__main__":
    _supervise(*sys.argv[1:])
