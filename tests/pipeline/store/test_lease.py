"""One writer at a time, among real processes."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import pytest

import relsmart
from processes import PATIENCE, wait_for, wait_for_match
from relsmart.store import lease
from relsmart.store.storage import Storage

# A host of this one's name, whose process ids mean nothing here. It writes once it is told to.
TWIN_HOST = """
import os, sys, time
from relsmart.store import lease
from relsmart.store.storage import Storage

name, _, container = lease._machine()
lease._machine = lambda: [name, "another boot", container]
lease.BEAT_SECONDS = 0.05
with lease.lease(Storage(sys.argv[1])) as writer:
    print("holding", flush=True)
    while not os.path.exists("go"):
        time.sleep(0.05)
    writer.write("note", b"late")
"""


def test_a_twin_host_keeps_its_lease_until_it_sleeps_and_then_writes_no_more(sandbox, tmp_path, monkeypatch):
    storage = Storage(tmp_path / "out")
    twin = sandbox.start(sys.executable, "-c", TWIN_HOST, str(storage))
    wait_for_match(twin, "holding")
    with pytest.raises(relsmart.InputError, match=f"busy: process {twin.pid}"), lease.lease(storage):
        pass
    twin.send_signal(signal.SIGSTOP)
    os.waitpid(twin.pid, os.WUNTRACED)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.2)
    with lease.lease(storage) as writer:
        writer.write("note", b"ours")
    twin.send_signal(signal.SIGCONT)
    (sandbox.work / "go").touch()
    assert twin.wait(PATIENCE) == 1
    assert "has lost its lock" in twin.log.read_text()
    assert storage.read("note") == b"ours"
    assert storage.names("locks") == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux numbers its boots.")
def test_a_lease_names_the_boot(tmp_path):
    with lease.lease(Storage(tmp_path)):
        (path,) = tmp_path.glob("locks/*")
        assert Path("/proc/sys/kernel/random/boot_id").read_text().strip() in json.loads(path.read_text())["machine"]


def test_a_lease_dated_in_the_future_expires_too(tmp_path, monkeypatch):
    path = tmp_path / "locks/far.json"
    Storage(tmp_path).write("locks/far.json", json.dumps({"machine": ["far", ""], "pid": 1, "started": 0}).encode())
    os.utime(path, (time.time() + 10**6,) * 2)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0.2)
    with lease.lease(Storage(tmp_path)):
        assert not path.exists()


def test_a_lost_lease_is_never_renewed_and_stops_every_kind_of_change(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "BEAT_SECONDS", 0.01)
    storage, touch, renewals = Storage(tmp_path), Storage.touch, []
    monkeypatch.setattr(Storage, "touch", lambda *given: (renewals.append(1), touch(*given)))
    with lease.lease(storage) as writer:
        writer.write("note", b"kept")
        next(tmp_path.glob("locks/*")).unlink()
        renewals.clear()
        wait_for(lambda: len(renewals) > 1, "a renewal")
        for change, *arguments in ((writer.write, b""), (writer.delete,), (writer.move, "other")):
            with pytest.raises(lease.LeaseLostError):
                change("note", *arguments)
    assert storage.names() == ["locks", "note"]
    assert storage.read("note") == b"kept"
