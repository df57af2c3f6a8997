"""Folders on moto's S3 server, on loopback."""

import signal
import sys
import urllib.request
from itertools import count
from types import SimpleNamespace

import polars as pl
import pytest
from botocore.awsrequest import AWSResponse
from botocore.httpsession import URLLib3Session

import relsmart
from processes import PATIENCE, Sandbox, silent_port, wait_for, wait_for_match
from relsmart.api.session import Session
from relsmart.store import lease, s3, shards
from relsmart.store.file_store import OutageError
from relsmart.store.storage import Storage
from toys import assert_same_tables, spec

GRID = spec(n=[10], m=[5], trials=1024, certifiers=[])


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("moto")) as sandbox:
        server = sandbox.start(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "0")
        (port,) = wait_for_match(server, r"Running on http://127\.0\.0\.1:(\d+)\D")
        urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/sweeps", method="PUT")).close()
        place = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
        keys = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}
        yield {f"AWS_{name}": value for name, value in (place | keys).items()}


@pytest.fixture
def bucket(settings, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return "s3://sweeps"


@pytest.fixture
def clock(monkeypatch):
    """The waits between attempts pass at once."""
    clock = SimpleNamespace(now=1.0)
    monkeypatch.setattr(s3, "monotonic", lambda: clock.now)
    monkeypatch.setattr(s3, "sleep", lambda seconds: setattr(clock, "now", clock.now + seconds))
    return clock


def test_running_resuming_reading_and_merging_on_s3(bucket, tmp_path):
    out = f"{bucket}/a b/gap"
    relsmart.run(spec(precision=0.05), out, inline=True)
    resumed = relsmart.run(spec(), out, inline=True)
    assert_same_tables(resumed, relsmart.run(spec(), tmp_path / "disk", inline=True))
    assert_same_tables(resumed, relsmart.fit(out))
    assert_same_tables(resumed, relsmart.merge([out], tmp_path / "down"))
    assert_same_tables(resumed, relsmart.merge([tmp_path / "disk"], f"{bucket}/up"))
    assert pl.read_parquet(f"{bucket}/up/fits.parquet", credential_provider=None).equals(resumed.fits)
    with Session(spec(), out), pytest.raises(relsmart.InputError, match="busy"):
        relsmart.run(spec(), out, inline=True)
    with pytest.raises(relsmart.InputError, match="something else"):
        relsmart.run(spec(), bucket, inline=True)
    with pytest.raises(relsmart.InputError, match="s3://missing/gap for results: NoSuchBucket"):
        relsmart.run(spec(), "s3://missing/gap", inline=True)


def test_a_minute_of_throttling_is_waited_out_and_a_longer_outage_is_named(bucket, clock, monkeypatch):
    send, requests, outage = URLLib3Session.send, count(), SimpleNamespace(until=0)

    def throttled(session, request):
        if next(requests) % 7 == 0 and clock.now >= outage.until:
            outage.until = clock.now + 60
        if clock.now < outage.until:
            body = b"<Error><Code>SlowDown</Code><Message>Too many requests.</Message></Error>"
            return AWSResponse(request.url, 503, {}, SimpleNamespace(stream=lambda: [body]))
        return send(session, request)

    monkeypatch.setattr(lease, "BEAT_SECONDS", PATIENCE)  # one thread alone moves the clock
    with monkeypatch.context() as patch:
        patch.setattr(URLLib3Session, "send", throttled)
        results = relsmart.run(GRID, f"{bucket}/throttled", inline=True)
        assert clock.now > 300
        outage.until = float("inf")
        with pytest.raises(OutageError, match="SlowDown"):
            relsmart.status(results)
    assert_same_tables(results, relsmart.load(results))


def test_a_server_that_never_answered_is_not_waited_for(bucket, clock, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{silent_port()}")
    with pytest.raises(OutageError):
        Session(GRID, f"{bucket}/nowhere")
    assert clock.now < 10


def test_a_compaction_between_listing_and_reading_is_ridden_out(bucket, monkeypatch, tmp_path):
    out = f"{bucket}/compacted"
    for blocks in (1, 2, 3):
        whole = relsmart.run(GRID | {"trials": 1024 * blocks}, tmp_path, inline=True)
    storage = Storage(out)
    for path in [tmp_path / "relsmart.json", *tmp_path.glob("shards/*")]:
        storage.write(str(path.relative_to(tmp_path)), path.read_bytes())
    send = URLLib3Session.send

    def compacting(session, request):
        if "/shards/" in request.url:
            monkeypatch.setattr(URLLib3Session, "send", send)
            shards.compact(storage)
        return send(session, request)

    monkeypatch.setattr(shards, "MAX_SMALL_SHARDS", 2)
    monkeypatch.setattr(URLLib3Session, "send", compacting)
    assert_same_tables(whole, relsmart.status(out).results)
    assert len(shards.shard_names(storage)) < 3


def test_renewing_moves_a_file_s_time_and_never_brings_it_back(bucket):
    storage = Storage(f"{bucket}/renewed")
    storage.write("lease", b"mine")
    (written,) = storage.entries()
    wait_for(lambda: storage.touch("lease") or storage.entries()[0].modified > written.modified, "a later time")
    assert storage.read("lease") == b"mine"
    storage.delete("lease")
    with pytest.raises(FileNotFoundError):
        storage.touch("lease")
    assert storage.names() == []


INTERRUPTED_WRITER = """
import random, signal, sys
from relsmart.store.storage import Storage

storage, rng = Storage(sys.argv[1]), random.Random(1)
versions = [b"a" * 300_000, b"b" * 500_000]
storage.write("table", versions[0])
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
for _ in range(25):
    try:
        signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, 0.03), 0.2)  # again, if a finalizer swallows it
        while True:
            storage.write("table", rng.choice(versions))
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
    assert storage.read("table") in versions
print("whole", flush=True)
while True:
    storage.write("table", rng.choice(versions))
"""


def test_an_interrupt_waits_for_the_request_that_it_lands_in(bucket, monkeypatch):
    storage = Storage(f"{bucket}/held")
    put = storage._files._client.put_object

    def interrupted_put(**request):
        signal.raise_signal(signal.SIGINT)
        return put(**request)

    monkeypatch.setattr(storage._files._client, "put_object", interrupted_put)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            storage.write("table", b"new")
    finally:
        signal.signal(signal.SIGINT, before)
    assert storage.read("table") == b"new"


def test_a_signal_at_any_moment_leaves_a_file_old_or_new(bucket, settings, sandbox):
    writer = sandbox.start(sys.executable, "-c", INTERRUPTED_WRITER, f"{bucket}/signals", **settings)
    wait_for_match(writer, "(?m)^whole$")
    writer.send_signal(signal.SIGKILL)
    writer.wait(PATIENCE)
    assert Storage(f"{bucket}/signals").read("table") in (b"a" * 300_000, b"b" * 500_000)
