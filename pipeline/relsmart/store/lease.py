"""One writer at a time, on any storage.

A writer leaves a lease, a file that names its process, and renews the file's time every few seconds. A lease from
this machine is live while that process is. One from another machine is live while it keeps being renewed.

A new writer deletes the leases that are not live, and renewing never brings one back. So a writer that was taken
for dead, because it slept or was cut off, finds out: it looks for its lease before every change that it makes.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, NamedTuple
from uuid import uuid4

import psutil
from pydantic import BaseModel, Field, ValidationError

from relsmart.store.file_store import StorageError
from relsmart.store.storage import DamagedFileError, Storage
from relsmart_core.errors import InputError

LEASES = "locks"
BEAT_SECONDS = 3.0
EXPIRY_SECONDS = 20.0

log = logging.getLogger("relsmart")
_held: set[str] = set()
"""The leases that this process holds. Any other in its name is one that it failed to delete."""


class LeaseLostError(StorageError):
    """The folder is not this run's any more."""


class _Writer(BaseModel):
    """The content of a lease. `started` is in seconds since boot, so that setting the clock changes nothing."""

    machine: Annotated[list[str], Field(min_length=1)]
    pid: Annotated[int, Field(gt=0, lt=2**31)]
    started: float

    def __str__(self) -> str:
        return f"process {self.pid} on {self.machine[0]}"


class _Lease(NamedTuple):
    path: str
    renewed: float
    writer: _Writer


@contextmanager
def lease(storage: Storage) -> Iterator[Storage]:
    """Hold the folder, or raise `InputError` naming the run that does.

    Write through the storage that it gives, which raises `LeaseLostError` once the lease is gone.
    """
    path = f"{LEASES}/{uuid4().hex}.json"
    record = _Writer(machine=_machine(), pid=os.getpid(), started=_started(psutil.Process())).model_dump_json().encode()
    done = threading.Event()

    def beat() -> None:
        while not done.wait(BEAT_SECONDS):
            with suppress(OSError, InputError):  # the run meets the same fault, and reports it
                storage.touch(path)

    def check() -> None:
        with suppress(FileNotFoundError):
            if storage.read(path) == record:
                return
        raise LeaseLostError(
            f"This run has lost its lock, {storage}/{path}, and stopped before writing more. Another run takes a "
            f"folder over when its writer sleeps or is cut off for {EXPIRY_SECONDS:.0f} s. What was stored is kept; "
            "`relsmart status` shows whether the other run is still going."
        )

    heart = threading.Thread(target=beat, name="relsmart-lease", daemon=True)
    with _no_empty_folders(storage):
        try:
            _held.add(path)
            _claim(storage, path, record)
            heart.start()
            _outwait_rivals(storage, path)
            yield storage.guarded(check)
        finally:
            _held.discard(path)
            done.set()
            if heart.is_alive():
                heart.join(BEAT_SECONDS)  # it may be waiting out an outage
            with suppress(StorageError, InputError):
                storage.delete(path)


def holder(storage: Storage) -> str | None:
    """Who seems to be writing to the folder now, if anyone."""
    for found in _leases(storage, name_damaged=True):
        alive = _alive(found)
        if alive or (alive is None and abs(time.time() - found.renewed) < EXPIRY_SECONDS):
            return str(found.writer)
    return None


@contextmanager
def _no_empty_folders(storage: Storage) -> Iterator[None]:
    """If the block raises, remove the folders that were made for the lease alone."""
    innermost = [storage.base / LEASES] if storage.base else []
    absent = [folder for path in innermost for folder in (path, *path.parents) if not os.path.lexists(folder)]
    try:
        yield
    except BaseException:
        for folder in absent:
            with suppress(OSError):
                folder.rmdir()
        raise


def _claim(storage: Storage, path: str, record: bytes) -> None:
    try:
        storage.write(path, record)
    except StorageError as error:
        if isinstance(error.__cause__, PermissionError):
            raise InputError(f"You may not write to {storage}; use another --out.") from error
        raise


def _outwait_rivals(storage: Storage, own: str) -> None:
    """Return once no other lease is live. Of two that start together, the lesser name waits and wins."""
    start = time.monotonic()
    first_seen: dict[str, float] = {}
    while True:
        rivals = {found.path: found for found in _leases(storage, name_damaged=not first_seen)}
        if own not in rivals:
            raise InputError(f"{storage} is busy: another run has just taken it. Wait, or use another --out.")
        now = rivals.pop(own).renewed  # by the storage's clock
        if not rivals:
            return
        waited = time.monotonic() - start
        for path, rival in rivals.items():
            alive = _alive(rival)
            if first_seen.setdefault(path, rival.renewed) != rival.renewed and alive is None:
                alive = True
            if alive and (path < own or waited > 0.5):
                raise InputError(f"{storage} is busy: {rival.writer} is writing to it. Wait, or use another --out.")
            if alive is False or (alive is None and max(now - rival.renewed, waited) > EXPIRY_SECONDS):
                storage.delete(path)
        time.sleep(0.05)


def _leases(storage: Storage, *, name_damaged: bool) -> Iterator[_Lease]:
    """A damaged lease holds nothing: if its writer still runs, it stops at its next check."""
    for entry in storage.entries(LEASES):
        if entry.name.endswith(".json"):
            path = f"{LEASES}/{entry.name}"
            try:
                yield _Lease(path, entry.modified, _Writer.model_validate_json(storage.read(path)))
            except FileNotFoundError:
                continue
            except (ValidationError, DamagedFileError):
                if name_damaged:
                    log.warning("%s", storage.damaged(path, "it is no lock", "It is ignored, and may be deleted."))


def _alive(found: _Lease) -> bool | None:
    """Whether the lease's process runs, or None if that cannot be seen from here."""
    writer = found.writer
    if writer.machine != _machine():
        return None
    if writer.pid == os.getpid():
        return found.path in _held
    try:
        process = psutil.Process(writer.pid)
        return bool(abs(_started(process) - writer.started) < 2 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return None


def _started(process: psutil.Process) -> float:
    return float(process.create_time() - psutil.boot_time())


def _machine() -> list[str]:
    """The host's name, its boot, and on Linux the container: process ids mean nothing outside these.

    Two hosts can share a name, and every Linux host numbers its first container alike, so the boot tells them apart.
    """
    boot, container = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    return [
        socket.gethostname(),
        boot.read_text().strip() if boot.exists() else str(psutil.boot_time()),
        str(container.readlink()) if container.is_symlink() else "",
    ]
