"""One writer at a time, on any storage.

A writer leaves a lease that names its process, and rewrites it every few seconds. A lease from this machine
is live while that process is. One from another machine is live while it keeps being rewritten.
"""

import json
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import psutil

from relsmart.storage import Storage, StorageError
from relsmart_core.errors import InputError

LEASES = "locks"
BEAT_SECONDS = 3.0
EXPIRY_SECONDS = 20.0


@contextmanager
def lease(storage: Storage) -> Iterator[None]:
    """Hold the folder, or raise `InputError` naming the run that does."""
    name = f"{uuid4().hex}.json"
    process = psutil.Process()
    record = json.dumps({"machine": _machine(), "pid": process.pid, "started": _started(process)}).encode()
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(StorageError):  # the run meets the same fault, and reports it
                storage.write(f"{LEASES}/{name}", record)

    heart = threading.Thread(target=beat, name="relsmart-lease", daemon=True)
    try:
        _claim(storage, name, record)
        heart.start()
        _outwait_rivals(storage, name)
        yield
    finally:
        done.set()
        if heart.is_alive():
            heart.join()
        with suppress(StorageError):
            storage.delete(f"{LEASES}/{name}")


def holder(storage: Storage) -> str | None:
    """Who seems to be writing to the folder now, if anyone."""
    for _, modified, record in _leases(storage):
        alive = _alive(record)
        if alive or (alive is None and time.time() - modified < EXPIRY_SECONDS):
            return _who(record)
    return None


def _claim(storage: Storage, name: str, record: bytes) -> None:
    try:
        storage.write(f"{LEASES}/{name}", record)
    except StorageError as error:
        if isinstance(error.__cause__, PermissionError):
            raise InputError(f"You may not write to {storage}; use another --out.") from error
        raise


def _outwait_rivals(storage: Storage, own: str) -> None:
    """Return once no other lease is live. Of two that start together, the lesser name waits and wins."""
    start = time.monotonic()
    first_seen: dict[str, float] = {}
    while True:
        leases = list(_leases(storage))
        now = max(modified for _, modified, _ in leases)  # by the storage's clock
        rivals = [entry for entry in leases if entry[0] != own]
        if not rivals:
            return
        for name, modified, record in rivals:
            alive = _alive(record)
            if alive is None and first_seen.setdefault(name, modified) != modified:
                alive = True
            if alive and (name < own or time.monotonic() - start > 0.5):
                raise InputError(f"{storage} is busy: {_who(record)} is writing to it. Wait, or use another --out.")
            if alive is False or (alive is None and now - modified > EXPIRY_SECONDS):
                storage.delete(f"{LEASES}/{name}")
        time.sleep(0.05)


def _leases(storage: Storage) -> Iterator[tuple[str, float, dict[str, Any]]]:
    for name, modified in storage.entries(LEASES):
        if name.endswith(".json"):
            with suppress(FileNotFoundError):
                yield name, modified, json.loads(storage.read(f"{LEASES}/{name}"))


def _alive(record: dict[str, Any]) -> bool | None:
    """Whether the lease's process runs, or None if that cannot be seen from here."""
    if record["machine"] != _machine():
        return None
    try:
        process = psutil.Process(record["pid"])
        return bool(abs(_started(process) - record["started"]) < 2 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def _started(process: psutil.Process) -> float:
    """Since boot, so that setting the clock changes nothing."""
    return float(process.create_time() - psutil.boot_time())


def _machine() -> list[str]:
    """The host, and on Linux the container: process ids mean nothing outside it."""
    namespace = Path("/proc/self/ns/pid")
    return [socket.gethostname(), str(namespace.readlink()) if namespace.is_symlink() else ""]


def _who(record: dict[str, Any]) -> str:
    return f"process {record['pid']} on {record['machine'][0]}"
