import ctypes
import os
import shutil
import signal
import subprocess
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

import httpx
import psutil
import pytest

from processes import NOTICE_DEATH_SOON, ROOT, silent_port, wait_for
from relsmart.execution.engine import EngineError, Started
from relsmart.execution.ray_engine import ray_engine
from relsmart.execution.ray_protocol import software
from relsmart_core.errors import InputError


def enter(sandbox, monkeypatch):
    """Make this process's children live in the sandbox."""
    monkeypatch.setattr(os, "environ", dict(sandbox.env))
    monkeypatch.setattr("tempfile.tempdir", str(sandbox.tmp))
    monkeypatch.syspath_prepend(ROOT / "tests" / "offline")
    monkeypatch.chdir(sandbox.work)


def results(engine, *calls):
    for ticket, call in enumerate(calls):
        engine.submit(ticket, call)
    found = {}
    wait_for(lambda: found.update(engine.collect(1)) or len(found) == len(calls), "the results")
    return [found[ticket] for ticket in range(len(calls))]


def is_agent(words):
    """Rays before 2.54 give the process no title."""
    return words[0] != "raylet" and any(word.endswith(("::RuntimeEnvAgent", "agent/main.py")) for word in words)


def socket_paths(words):
    return [word.partition("=")[2] for word in words if word.startswith("--raylet_socket_name=")]


def check_that_hung_calls_are_seen_and_stopped(engine):
    """Every worker is stuck in C code that holds the interpreter's lock, and one more such call waits."""
    tickets = range(100, 101 + engine.workers)
    for ticket in tickets:
        engine.watch(ticket, int, lambda: ctypes.PyDLL(None).sleep(10**6))
    news = []
    wait_for(lambda: news.extend(engine.collect(1)) or len(news) == engine.workers, "the calls to start")
    assert all(isinstance(result, Started) for _, result in news)
    for ticket in reversed(tickets):
        engine.cancel(ticket)
    engine.watch(200, int, partial(pow, 2, 5))
    engine.watch(201, int, partial(os._exit, 1))
    ended = {}

    def both_ended():
        ended.update(pair for pair in engine.collect(1) if not isinstance(pair[1], Started))
        return len(ended) == 2

    wait_for(both_ended, "the workers to be free")
    assert ended[200] == 32
    assert "WorkerCrashedError" in str(ended[201])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"workers": 0}, "workers = 0"),
        ({"workers": "2"}, "workers = '2'"),
        ({"address": "head"}, "HOST:PORT"),
        ({"address": "ray://head:10001"}, "HOST:PORT"),
        ({"address": "head:99999"}, "HOST:PORT"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words), ray_engine(**options):
        pass


def test_an_address_where_nothing_listens_is_refused():
    with pytest.raises(InputError, match="Nothing answers"), ray_engine(address=f"127.0.0.1:{silent_port()}"):
        pass


def test_a_local_ray_is_private_quiet_and_hardy(sandbox, monkeypatch, capfd):
    enter(sandbox, monkeypatch)
    long_folder = sandbox.tmp / ("long" * 30)
    long_folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(long_folder))
    (sandbox.work / "colorsys.py").write_text("raise SystemExit('imported from the working folder')")
    marker = sandbox.work / "died once"
    before = dict(os.environ), signal.getsignal(signal.SIGTERM)

    def die_once():
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "survived"

    def surroundings():
        import polars

        return os.getcwd(), polars.thread_pool_size(), import_module("colorsys").ONE_THIRD  # noqa: PTH109

    with ray_engine(workers=3) as engine:
        assert results(engine, *(partial(pow, k, 2) for k in range(50))) == [k * k for k in range(50)]
        assert engine.slots == 6
        large = bytes(range(256)) * 20_000
        assert results(engine, partial(bytes, large), surroundings) == [large, (str(sandbox.work), 1, 1 / 3)]
        check_that_hung_calls_are_seen_and_stopped(engine)
        survivor, lost = results(engine, die_once, partial(os._exit, 1))
        assert survivor == "survived"
        assert "WorkerCrashedError" in str(lost)
        assert isinstance(lost, Exception)

        assert all(host.is_loopback for _, host, _ in sandbox.listeners())
        scratch = next(Path(word).parents[1] for words, _, _ in sandbox.listeners() for word in socket_paths(words))
        assert scratch.name.startswith("relsmart-")
        assert scratch.stat().st_mode & 0o777 == 0o700
        (agent,) = {port for words, _, port in sandbox.listeners() if is_agent(words)}
        assert httpx.post(f"http://127.0.0.1:{agent}/get_runtime_envs_info", trust_env=False).status_code == 401
        port = sandbox.port_of("gcs_server")
        for stranger in ({}, {"RAY_AUTH_MODE": "disabled"}, {"RAY_AUTH_TOKEN": "wrong"}, {"RAY_AUTH_TOKEN_PATH": "no"}):
            with monkeypatch.context() as patch:
                patch.setattr(os, "environ", os.environ | stranger)
                with pytest.raises(InputError, match="did not let us in"), ray_engine(address=f"127.0.0.1:{port}"):
                    pass
        engine.submit(99, signal.pause)

    assert not sandbox.processes()
    assert (dict(os.environ), signal.getsignal(signal.SIGTERM)) == before
    assert not [*sandbox.home.iterdir(), *long_folder.iterdir()]

    os.environ.update(NOTICE_DEATH_SOON)
    with ray_engine(workers=1) as engine:  # a second time in one process, and now Ray itself dies
        (worker,) = results(engine, os.getpid)
        psutil.Process(worker).parent().kill()
        with pytest.raises(EngineError, match="Run again to resume"):
            results(engine, signal.pause)
    assert not sandbox.processes()
    assert not list(long_folder.iterdir())
    assert capfd.readouterr() == ("", "")


def test_a_cluster_is_checked_followed_and_shared(sandbox, monkeypatch):
    address = sandbox.ray_head(cpus=0)
    enter(sandbox, monkeypatch)

    with ray_engine(address=address) as engine:
        assert engine.slots == 2
        engine.submit(0, partial(bytes, 1_000_000))
        sandbox.ray_node(address, cpus=3)
        assert wait_for(partial(engine.collect, 1), "the new node") == [(0, bytes(1_000_000))]
        wait_for(lambda: not engine.collect(1) and engine.slots == 6, "the new node's slots")

        def uninstall():
            sys.modules[software.__module__] = None

        with pytest.raises(InputError, match=r"has no usable relsmart \(.*same versions"):
            for _ in range(100):  # until a worker is used again
                results(engine, uninstall)

    # In the caller's own session: pending calls are stopped, even inside C code, and the caller's objects live on.
    sandbox.python(
        f"""
import numpy, os, pathlib, pytest, ray, time
from relsmart.execution.ray_engine import ray_engine
from relsmart.execution.ray_protocol import software
from relsmart_core.errors import InputError

ray.init(address={address!r})
(owned_by_a_worker,) = ray.get(ray.remote(lambda: [ray.put("kept")]).remote())
started = pathlib.Path("started").absolute()
with ray_engine(workers=2) as engine:
    assert engine.slots == 2
    engine.submit(1, lambda: ray.get_runtime_context().get_job_id())
    assert engine.collect(100) == [(1, ray.get_runtime_context().get_job_id())]
    engine.submit(2, lambda: started.touch() or time.sleep(600))
    while not started.exists():
        assert not engine.collect(0.05)
    engine.submit(4, lambda: time.sleep(600))
assert ray.get(ray.remote(num_cpus=3)(lambda: "free").remote(), timeout=100) == "free"
assert ray.get(owned_by_a_worker, timeout=100) == "kept"

numpy.__version__ = "1.0"
software.cache_clear()
with ray_engine() as engine, pytest.raises(InputError, match="but this process has .* NumPy 1.0"):
    engine.submit(3, os.getpid)
    engine.collect(100)
""",
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )

    # The cluster says that it runs another version of Ray.
    sandbox.python(f"""
import json, ray
cluster = ray._raylet.GcsClient(address={address!r})
metadata = json.loads(cluster.internal_kv_get(b"CLUSTER_METADATA", b"cluster")) | {{"ray_version": "2.0.0"}}
cluster.internal_kv_put(b"CLUSTER_METADATA", json.dumps(metadata).encode(), True, b"cluster")
""")
    with pytest.raises(InputError, match=r"(?s)same versions.*Ray: 2\.0\.0"), ray_engine(address=address):
        pass


def test_a_machine_outside_the_cluster_joins_it_for_the_run(sandbox):
    apart = "unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"  # hides the cluster's processes
    if not shutil.which("unshare") or subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("needs process namespaces")
    address = sandbox.ray_head(cpus=1)
    before = sandbox.pids_of("raylet")
    script = f"""
import psutil
from relsmart.execution.ray_engine import ray_engine

def nodes_here():
    everyone = psutil.process_iter(["name", "status"])
    return sum(p.info["name"] == "raylet" and p.info["status"] != "zombie" for p in everyone)

with ray_engine(address={address!r}) as engine:
    engine.submit(0, lambda: psutil.Process().ppid())
    while not (done := engine.collect(1)):
        pass
    print(done[0][1], engine.slots, nodes_here())
print(nodes_here())
"""
    done = sandbox.run(*apart, sys.executable, "-c", script)
    assert done.stdout.split() == [str(*before), "2", "1", "0"], done.stderr
