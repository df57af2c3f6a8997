import io
import json
import logging
import math
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import polars as pl
import pytest
import tomli_w
from click.testing import CliRunner

import relsmart
import toys
from processes import BIN, wait_while_running
from relsmart_flows import terminal
from relsmart_flows.cli import main
from soak import soak


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for name in ("handlers", "propagate"):
        monkeypatch.setattr(logging.getLogger("relsmart"), name, getattr(logging.getLogger("relsmart"), name))
    return lambda line: CliRunner().invoke(main, line, prog_name="relsmart")


def test_from_init_to_fit(cli, tmp_path):
    (tmp_path / "my.toml").write_text(cli("init small").stdout)
    assert re.search(r"learner +erm +5 +\d+ +profile", cli("plan my.toml").stdout)
    assert not (tmp_path / "results").exists()
    done = cli("run my.toml --inline --set name=mine")
    assert done.exit_code == 0
    assert re.search(r"erm +repeat +(1\.9|2\.0)", done.stdout)
    assert "cells" in done.stderr and "cells" not in done.stdout
    assert all((tmp_path / line).is_file() for line in done.stdout.splitlines()[-5:])
    assert "finished" in cli("status results/mine").stdout
    fits = pl.read_parquet("results/mine/fits.parquet")
    assert pl.read_csv(io.StringIO(cli("fit results/mine --csv").stdout), schema=fits.schema).equals(fits)
    assert json.loads(cli("fit results/mine --json").stdout) == fits.to_dicts()
    assert cli("fit results/mine --json --csv").exit_code == 2
    refit = cli("fit results/mine --json --alpha e --eta 0.05,0.1")
    assert {(row["alpha"], row["eta"]) for row in json.loads(refit.stdout)} == {(math.e, 0.05), (math.e, 0.1)}
    assert "--set=blowup.eta=0.05,0.1" in refit.stderr
    assert "m_learned" in cli("fit results/mine --table crossings").stdout

    advice = cli("fit results/mine --eta 0.1").stderr.splitlines()[-1].split(maxsplit=1)[1]
    assert cli(f"{advice} --inline").exit_code == 0
    assert relsmart.load("results/mine").fits.filter(eta=0.1)["status"].to_list() == ["ok"] * 3


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run smal", "Did you mean 'small'"),
        ("run nowhere.toml", "no spec file"),
        ("run --set beta=2", "beta = 2"),
        ("run --set beta", "key=value"),
        ("run --budget 30", "30m"),
        ("run --inline --workers 2", "leave out"),
        ("run --workers 0", "workers = 0"),
        ("run --out ftp://x/y", "s3://"),
        ("init smal", "small"),
        ("status nowhere", "The tables of `hunt`"),
        ("run --set gamma=0.5", "write parameters.gamma"),
        ("run --set learners=Vote", "as file.py:object"),
        ("merge a b --out c", "not a results folder"),
        ("claims --beta 3", "beta"),
        ("audit small", "one value of n"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(cli, tmp_path, line, words):
    done = cli(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr
    assert not list(tmp_path.iterdir())


def test_fit_picks_rows_and_its_csv_keeps_names_as_text(cli, tmp_path):
    marginal = {"kind": "zipf", "exponent": 1, "name": "a, b"}
    (tmp_path / "=1+1.csv").write_text("0,0,0\n1,0,0\n1,1,0\n")
    spec = {"problem": "explicit", "hypotheses": "=1+1.csv", "m": [1, 2], "marginal": ["uniform", marginal]}
    relsmart.run(spec, "out", inline=True)
    line = "fit out --where learner=erm,oig --where m=2 --where 'instance==1+1.csv, a, b'"
    rows = pl.read_csv(io.StringIO(cli(f"{line} --csv").stdout))
    assert rows.select("instance", "learner", "m").rows() == [("'=1+1.csv, a, b", name, 2) for name in ("erm", "oig")]
    assert json.loads(cli(f"{line} --json").stdout)[0]["instance"] == "=1+1.csv, a, b"
    assert "majority" not in cli(f"{line} --latex").stdout and "oig" in cli(line).stdout
    for bad in ("learner", "lerner=erm", "learner=nobody", "m=two", "m=2 --table fits"):
        assert cli(f"fit out --where {bad}").exit_code == 2
    refusal = cli("fit out --where learner=nobody --where m=2").stderr
    assert refusal.endswith("with learner = nobody and m = 2. Choose learner from: erm, majority, oig.\n")


def test_the_presets_are_listed_in_two_columns_of_whole_sentences(cli):
    lines = [re.fullmatch(r"(\S+ +)[A-Z].*[.?]", line) for line in cli("init --list").stdout.splitlines()]
    assert all(lines) and len({line.end(1) for line in lines}) == 1


def test_certify_takes_several_errors_and_says_how_to_name_data(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("age\n" + "".join(f"{age}\n" for age in range(20, 29)))
    (tmp_path / "rows.toml").write_text('problem = "stumps"\npoints = "rows.csv"\n')
    assert 'points = "FILE"' in cli("certify rows.csv").stderr
    assert "Did you mean 'age'?" in cli("certify rows.toml --set columns=Age").stderr
    assert cli("certify rows.toml --error 0.3,x").exit_code == 2
    assert re.findall(r"^0\.\d+", cli("certify rows.toml --error 0.3,0.2 --error 0.4").stdout, re.MULTILINE) == [
        "0.4", "0.3", "0.2",
    ]  # fmt: skip


def test_csv_leaves_negative_numbers_as_numbers():
    frame = pl.DataFrame({"name": ["-x", "@x", " +x", "x=1", None], "lo": -0.5})
    assert terminal.as_csv(frame).splitlines()[1:] == ["'-x,-0.5", "'@x,-0.5", "' +x,-0.5", "x=1,-0.5", ",-0.5"]


def test_a_failed_cell_exits_1_and_replay_raises(cli, tmp_path):
    (tmp_path / "bad.toml").write_text(tomli_w.dumps(toys.spec(learners=["invalid", "square"], m=5)))
    done = cli("run bad.toml --inline --out out")
    assert done.exit_code == 1
    assert "Traceback" in done.stderr and "relsmart replay" in done.stderr
    assert "must lie between 0 and 1" in str(cli("replay out").exception)


def test_every_command_has_help_with_examples(cli):
    for name in ["", *main.commands]:
        assert "Examples:" in cli(f"{name} --help").stdout
    assert re.fullmatch(r"relsmart \d+\.\d+\.\d+\n", cli("--version").stdout)
    assert "_RELSMART_COMPLETE" in cli("completion zsh").stdout


def test_presets_complete_in_a_shell(sandbox):
    words = {"_RELSMART_COMPLETE": "bash_complete", "COMP_WORDS": "relsmart run sm", "COMP_CWORD": "2"}
    assert sandbox.run(BIN / "relsmart", **words).stdout == "plain,small\n"


@pytest.mark.parametrize(
    ("words", "heavy"),
    [
        (["--help"], {"numpy", "polars", "pydantic"}),
        (["plan", "theorem-3.2"], {"ray", "prefect", "matplotlib"}),
    ],
)
def test_light_commands_import_nothing_heavy(sandbox, words, heavy):
    code = f"import sys; from relsmart_flows.cli import main; main({words}, standalone_mode=False); print(*sys.modules)"
    assert not heavy & set(sandbox.python(code).stdout.split())


def test_a_terminal_gets_a_bar_with_the_time_left(sandbox):
    screen, tty = pty.openpty()
    command = [BIN / "relsmart", "run", "--inline", "--budget", "1.5s", "--set", "precision=1e-5"]
    environment = sandbox.env | {"TERM": "xterm", "COLUMNS": "120"}
    process = subprocess.Popen(command, cwd=sandbox.work, env=environment, stdout=subprocess.DEVNULL, stderr=tty)
    os.close(tty)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0
    assert "━".encode() in shown and b" left" in shown


def test_a_killed_run_keeps_its_work_and_blocks_nobody(sandbox):
    (sandbox.work / "long.toml").write_text(tomli_w.dumps(toys.spec(m=5, trials=10**12)))
    process = sandbox.start(BIN / "relsmart", "run", "long.toml", "--inline", "--out", "out")
    wait_while_running(process, lambda: list(sandbox.work.glob("out/shards/*.parquet")))
    assert relsmart.status(sandbox.work / "out").running
    process.kill()
    process.wait()
    before = relsmart.status(sandbox.work / "out")
    assert before.running is None
    after = relsmart.run(sandbox.work / "long.toml", sandbox.work / "out", inline=True, budget=0.2)
    assert after.errors["trials"].sum() >= before.results.errors["trials"].sum() > 0


def test_kills_at_random_moments_change_no_result(sandbox):
    assert soak(sandbox, 3, ["--inline", "--set", "rounds=2"])[0] == 3
