import sys
import urllib.request

import polars as pl
import pytest

import relsmart
from processes import wait_for_match
from relsmart.session import Session
from toys import assert_same_tables, spec


@pytest.fixture
def bucket(sandbox, monkeypatch):
    server = sandbox.start(sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", "0")
    (port,) = wait_for_match(server, r"Running on http://127\.0\.0\.1:(\d+)\D")
    settings = {"ENDPOINT_URL": f"http://127.0.0.1:{port}", "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/sweeps", method="PUT")).close()
    return "s3://sweeps"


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
    with pytest.raises(OSError, match="Cannot write s3://missing"):
        relsmart.run(spec(), "s3://missing/gap", inline=True)
