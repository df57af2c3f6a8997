"""`vote`: the sets that agree with the sample vote on each point. It is the Bayes learner behind Lemma 4.5."""

from functools import partial

import numpy as np
from numpy.random import Generator

from relsmart_core.classes.set_system import SetSystem, draw_class
from relsmart_core.routes.drawn_class import OWN_TARGET, draw_hits, drawn_curve


def _drawn_loss(rng: Generator, system: SetSystem, m: int) -> float:
    holds, labels = draw_class(rng, system)
    seen, right = draw_hits(rng, system.n, m) > 0, labels == labels[0]
    voters = (holds & right)[:, seen].all(axis=1)
    margin = (holds[voters] * np.where(right[voters], 1, -1)).sum(axis=0)
    return float(1 - np.sign(margin).mean()) / 2


vote_curve = partial(drawn_curve, "vote", _drawn_loss, OWN_TARGET)
