"""A cell with many targets drops those that cannot be the worst."""

import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import relsmart
from relsmart.execution import worker
from relsmart.model.ledger import Ledger, Provenance, Tallies
from relsmart.planning import blocks
from relsmart.planning.stopping import StoppingRule, judge
from relsmart.store.shard_format import DamagedShardError, decode, encode
from relsmart_core.intervals import DROP_DELTA, contenders, interval, worst_mean
from relsmart_core.protocols import Curve, Experiment, Instance, Problem, Route
from tolerances import FALSE_ALARM
from toys import assert_same_tables

MEANS = np.linspace(0.3, 0.1, 600) - 0.05 * (np.arange(600) > 2)
ROUTE = Route("literal", 1e-4, targets=len(MEANS))


def prepare(m):
    def draw(rng, trials, targets=slice(None)):
        return (
            MEANS[targets] / m + rng.uniform(-0.01, 0.01, (trials, len(MEANS[targets]))) + rng.random((trials, 1)) / 2
        )

    return Experiment([f"h{i}" for i in range(len(MEANS))], draw, draw_targets=draw)


def build(setting):
    return Instance("ramp", setting.n, 4, {"ramp": lambda sampler: Curve("1", 100, lambda m: ROUTE, prepare)})


RAMP = Problem(build, learners=("ramp",))


def spec(**keys):
    return {"problem": f"{__file__}:RAMP", "n": 1, "m": 1, "precision": 0.01} | keys


def run(folder, **keys):
    return relsmart.run(spec(**keys), folder, inline=True)


def shards(folder):
    return pl.read_parquet(folder / "shards/*.parquet")


@pytest.fixture(autouse=True)
def no_figure(monkeypatch):
    for module in ("session", "merging"):
        monkeypatch.setattr(f"relsmart.api.{module}.write_figure", lambda *_: None)


def race(rng, means, sizes):
    """The running tallies of independent coins, if every block is a checkpoint."""
    sums, chosen = np.zeros((len(means), 4)), np.arange(len(means))
    for size in sizes:
        first, second = rng.binomial(size // 2, means[chosen], (2, len(chosen)))
        sums[chosen] += np.column_stack([np.full(len(chosen), size), first + second, first + second, first])
        yield sums.copy()
        chosen = contenders(sums)


@pytest.mark.parametrize("gap", [0, 0.002, 0.02, 0.2])
def test_the_interval_covers_the_maximum_at_every_block_and_the_estimate_is_honest(gap):
    rng, repetitions, sizes = np.random.default_rng(5), 300, 128 << np.arange(10)
    means = np.concatenate([[0.3], np.full(20, 0.3 - gap), np.linspace(0, 0.3 - gap, 20)])
    sums = np.array([list(race(rng, means, sizes)) for _ in range(repetitions)])
    lo, hi = interval(sums, delta=0.05)
    assert ((lo > 0.3) | (hi < 0.3)).any(axis=1).sum() <= binom.isf(FALSE_ALARM, repetitions, 0.05)
    assert (sums[:, -1, :, 0].min(axis=1) < sizes.sum() / 100).all()  # targets were dropped
    strict_lo, strict_hi = interval(sums[:, -1], delta=DROP_DELTA)
    assert (strict_hi - strict_lo).max() < 0.025  # and they hold no interval open
    slack = np.sqrt(np.log(2 / FALSE_ALARM) / (2 * repetitions * sizes.sum() / 2))  # Hoeffding, on each half
    assert -slack - (gap if gap < 0.01 else 0) < worst_mean(sums[:, -1]).mean() - 0.3 < slack


def test_a_target_that_was_dropped_by_bad_luck_comes_back():
    def tallies(*trials_and_means):
        return np.array([[n, n * mean, n * mean, n * mean / 2] for n, mean in trials_and_means])

    assert contenders(tallies((1000, 0.6), (1000, 0.4))).tolist() == [0]
    assert contenders(tallies((10**5, 0.45), (1000, 0.4))).tolist() == [0, 1]


def test_ten_times_the_trials_store_few_more_rows(tmp_path):
    for trials in (4000, 40_000):
        row = run(tmp_path / str(trials), precision=None, trials=trials).errors.row(0, named=True)
        assert row["lo"] < 0.55 < row["hi"] and row["trials"] >= trials and row["worst_target"] in ("h0", "h1", "h2")
    few, many = shards(tmp_path / "4000"), shards(tmp_path / "40000")
    assert len(many) < 1.3 * len(few)
    assert many.filter(block=many["block"].max())["target"].to_list() == ["h0", "h1", "h2"]


def test_top_ups_pauses_lost_shards_and_merges_change_nothing(tmp_path, monkeypatch):
    both = relsmart.evaluate(spec(seed=[1, 2]))
    run(tmp_path / "a", seed=1, precision=0.03)
    early = next((tmp_path / "a/shards").iterdir())
    fresh = run(tmp_path / "b", seed=1)
    assert_same_tables(run(tmp_path / "a", seed=1), fresh)
    early.unlink()
    assert relsmart.load(tmp_path / "a").cells_left == 1
    monkeypatch.setattr(worker, "PATIENCE_SECONDS", 0)
    assert_same_tables(run(tmp_path / "a", seed=1), fresh)
    run(tmp_path / "c", seed=2)
    assert_same_tables(relsmart.merge([tmp_path / name for name in "abc"], tmp_path / "pooled"), both)
    assert_same_tables(relsmart.load(tmp_path / "pooled"), both)

    last = shards(tmp_path / "b").sort("block").row(-1, named=True)
    again = relsmart.replay(tmp_path / "b", f"{last['subject']}/1", block=last["block"])
    assert len(again) == last["contenders"] < 10 and again["mean"].equals(again["stored_mean"])
    with pytest.raises(relsmart.InputError, match="not stored"):
        relsmart.replay(tmp_path / "b", f"{last['subject']}/1", block=1000)


def test_a_cell_that_began_without_a_race_is_reused_and_goes_on(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(blocks, "_RACE_FROM", 10**9)
        stored, tighter = run(tmp_path / "old", precision=0.03), relsmart.evaluate(spec(precision=0.02))
    assert_same_tables(run(tmp_path / "old", precision=0.03), stored)
    assert_same_tables(run(tmp_path / "old", precision=0.02), tighter)
    raced = run(tmp_path / "new", precision=0.02)
    for own, other, expected in (("old", "new", tighter), ("new", "old", raced)):
        out = shutil.copytree(tmp_path / own, tmp_path / f"into-{own}")
        assert_same_tables(relsmart.merge([tmp_path / other], out), expected)


def test_a_block_paused_after_each_step_has_the_same_bits():
    route = replace(ROUTE, guessed=True)
    layout, cell, chosen = blocks.layout(route, racing=True), prepare(1), np.array([1, 7])
    whole, part = blocks.run_block(cell, layout, (1, "id", 1), 40, chosen=chosen), np.zeros((2, 4))
    assert layout.size(40) > layout.step
    while part[0, 0] < layout.size(40):
        part = blocks.run_block(cell, layout, (1, "id", 1), 40, chosen=chosen, begun=part, deadline=0)
    assert (part == whole).all()


def test_blocks_may_arrive_in_any_order():
    layout, cell, key = blocks.layout(ROUTE, racing=True), prepare(1), (1, "id", 1)
    ordered, shuffled, runs = Ledger(), Ledger(), []
    for block in range(40):
        chosen = blocks.contenders_of(layout, block, ordered.get(key))
        sums = blocks.run_block(cell, layout, key, block, chosen=chosen)[None]
        measured = np.arange(len(MEANS)) if chosen is None else chosen
        runs.append(Tallies(key, block, sums, Provenance("literal", "none", 0, 0), cell.targets, measured))
        ordered.add(runs[-1])
    rule = StoppingRule(None, 0.02, None, 1e-6, True, False)
    for block in np.random.default_rng(0).permutation(80) % 40:
        shuffled.add(runs[block])
        judge(rule, [shuffled[key]])
    assert judge(rule, [shuffled[key]]) == judge(rule, [ordered[key]])
    assert (shuffled[key].terms(40) == ordered[key].terms(40)).all()


def test_a_shard_that_lacks_a_contender_is_damaged(tmp_path):
    run(tmp_path)
    rows = decode(next((tmp_path / "shards").iterdir()).read_bytes(), whole=True)
    with pytest.raises(DamagedShardError, match="lacks some of its rows"):
        decode(encode(rows.slice(0, len(rows) - 1)), whole=False)
