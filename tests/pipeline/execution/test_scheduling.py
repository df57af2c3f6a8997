"""What runs first, under a budget and beside a plug-in that hangs. The workers and the clock are simulated."""

import pickle
from collections import Counter
from functools import partial
from math import inf

import numpy as np
import pytest

import relsmart
from relsmart.api import session
from relsmart.api.running import run_session
from relsmart.api.session import Session
from relsmart.execution import batching, dispatch, worker
from relsmart.execution.engine import Started
from relsmart.planning import blocks
from relsmart_core.protocols import Curve, Experiment, Instance, Problem, Route
from toys import assert_same_tables

FOR_EVER = 1e9


class Simulation:
    """An engine with two slots for each worker. A trial takes `cost(name, m)` seconds of its clock."""

    def __init__(self, monkeypatch, workers, cost):
        self.workers, self.slots, self.cost = workers, 2 * workers, cost
        self.now = self.worked = 0.0
        self.drawn, self.cancelled = Counter(), 0
        self.queued, self.running, self.watched = {}, {}, set()
        monkeypatch.setattr(worker, "_prepared", self.prepare)
        for module in (batching, dispatch, session):
            monkeypatch.setattr(module, "monotonic", lambda: self.now)
        for module in (blocks, worker):
            monkeypatch.setattr(module, "perf_counter", lambda: self.worked)

    def prepare(self, pickled, m):
        cell = pickle.loads(pickled).prepare(m)
        (name,) = cell.targets

        def draw(rng, trials):
            self.worked += trials * self.cost(name, m)
            self.drawn[name] += trials
            return cell.draw(rng, trials)

        return Experiment(cell.targets, draw)

    def submit(self, ticket, call):
        self.queued[ticket] = call

    def watch(self, ticket, warm_up, call):
        self.watched.add(ticket)
        self.submit(ticket, call)

    def cancel(self, ticket):
        self.cancelled += ticket in self.running
        del (self.running if ticket in self.running else self.queued)[ticket]

    def collect(self, timeout):
        news = []
        for ticket in list(self.queued)[: self.workers - len(self.running)]:
            self.worked = self.now
            outcome = self.queued.pop(ticket)()
            self.running[ticket] = self.worked, outcome
            news += [(ticket, Started())] * (ticket in self.watched)
        if news:
            return news
        self.now = min(self.now + timeout, *(end for end, _ in self.running.values()))
        return [
            (ticket, self.running.pop(ticket)[1]) for ticket, (end, _) in [*self.running.items()] if end <= self.now
        ]


def timed_curve(name, guessed, sampler):
    route = Route("literal", 1e-4, guessed=guessed)
    return Curve("1", 10**6, lambda m: route, lambda m: Experiment([name], lambda rng, trials: rng.random((trials, 1))))


def build(setting):
    guessed = {name: partial(timed_curve, name, True) for name in ("odd", "other", "quick")}
    modelled = {name: partial(timed_curve, name, False) for name in ("mismodelled", "modelled")}
    return Instance("timed", setting.n, 100, guessed | modelled, {})


TIMED = Problem(build, learners=("odd",), certifiers=())


@pytest.fixture
def simulate(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "_FLUSH_SECONDS", inf)

    def run(cost, *, workers=2, budget=inf, out="out", **keys):
        simulation = Simulation(monkeypatch, workers, cost)
        with Session({"problem": TIMED, "n": 1} | keys, tmp_path / out, budget=budget) as entered:
            return run_session(entered, lambda: simulation), simulation

    return run


@pytest.mark.parametrize(("workers", "cells"), [(1, 1), (2, 1), (2, 2), (2, 7), (8, 2), (8, 20)])
@pytest.mark.parametrize("budget", [30, 47])
def test_under_a_budget_nearly_every_trial_is_in_the_tables(simulate, workers, cells, budget):
    keys = {"m": list(range(1, cells + 1)), "trials": 10**6}
    results, simulation = simulate(lambda name, m: 0.04, workers=workers, budget=budget, **keys)
    used = results.errors["trials"].sum()
    assert used >= 0.93 * simulation.drawn["odd"]
    assert used >= 0.6 * min(workers, cells) * budget / 0.04  # and not by leaving the workers idle


def test_runs_too_short_for_a_block_still_finish_it(simulate):
    keys = {"m": [1], "trials": 256}
    runs = 1
    while (results := simulate(lambda name, m: 0.1, workers=1, budget=5, **keys)[0]).cells_left:
        runs += 1
        assert runs < 12  # the last block alone takes 6.4 s
    assert_same_tables(results, simulate(lambda name, m: 1e-4, out="whole", **keys)[0])


@pytest.mark.parametrize("culprit", ["odd", "mismodelled"])
@pytest.mark.parametrize(("workers", "sizes"), [(1, [1]), (2, [1]), (2, list(range(1, 13)))])
def test_a_plug_in_that_hangs_starves_no_other_and_is_named(simulate, tmp_path, caplog, culprit, workers, sizes):
    results, _ = simulate(
        lambda name, m: FOR_EVER if name == culprit else 1e-4,
        workers=workers,
        budget=30,
        n=sizes,
        m=[2, 3],
        trials=50,
        learners=[culprit, "modelled", "quick"],
    )
    assert results.errors["status"].to_list() == ["ok"] * 4 * len(sizes)
    assert not results.failures
    for text in (caplog.text, repr(relsmart.status(tmp_path / "out"))):
        assert f"Stalled: learner {culprit} on timed" in text
        assert "Stalled: learner quick" not in text and "Stalled: learner modelled" not in text


def test_cells_that_hang_starve_neither_their_siblings_nor_a_slow_plug_in(simulate):
    def cost(name, m):
        return 9 if name == "other" else FOR_EVER if m <= 2 else 1e-3

    results, _ = simulate(cost, budget=400, m=[1, 2, 3, 4], trials=4, learners=["odd", "other"])
    finished = results.errors.filter(status="ok").select("learner", "m").rows()
    assert finished == [("odd", 3), ("odd", 4), ("other", 1), ("other", 2), ("other", 3), ("other", 4)]


def test_a_slow_plug_in_is_stopped_rarely_and_gives_the_same_tables(simulate, tmp_path):
    keys = {"m": list(range(1, 21)), "trials": 8}
    costs = np.random.default_rng(5).uniform(10, 30, 21)
    results, simulation = simulate(lambda name, m: costs[m], **keys)
    assert 0 < simulation.cancelled <= 2 * 4  # the allowance doubles from 5 s past a step's 60 s
    assert simulation.now < 1.15 * 8 * costs[1:].sum() / 2
    assert "Stalled" not in repr(relsmart.status(tmp_path / "out"))
    assert_same_tables(results, simulate(lambda name, m: 1e-4, out="quick", **keys)[0])


def test_one_cell_that_hangs_is_told_from_its_batch(simulate, tmp_path):
    cells = list(range(1, 101))
    keys = {"m": cells, "trials": 50, "learners": ["modelled"]}
    results, _ = simulate(lambda name, m: FOR_EVER if m == 60 else 1e-5, budget=30, **keys)
    assert results.errors["m"].to_list() == [m for m in cells if m != 60]
    (line,) = relsmart.status(tmp_path / "out").stalled
    assert "at m = 60" in line
