"""Tell the user how a run differs from those that filled its folder."""

import logging
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from relsmart.model.manifest import Manifest
from relsmart.store import records

log = logging.getLogger("relsmart")


def announce_numpy(runs: Iterable[dict[str, Any]]) -> None:
    """NumPy may change its random streams from one release to the next (NEP 19)."""
    ours = version("numpy")
    if others := sorted(set(records.numpy_versions(runs)) - {ours}):
        log.warning(
            "This folder has tallies from NumPy %s, and this run adds to them under NumPy %s, whose random streams "
            "may differ. The estimates and intervals stay valid, but a fresh run may not repeat them bit for bit.",
            *(", ".join(others), ours),
        )


def announce_changes(old: Manifest, new: Manifest, *, refining: bool) -> None:
    """Say which stored tallies the new spec leaves out of the tables."""
    current = dict(new.titles())
    stale = Counter(f"{p.role} {p.name}" for p, id_ in dict(old.titles()).items() if current.get(p, id_) != id_)
    for name, count in stale.items():
        log.warning(
            "The %s has changed on %d instance(s): its code, input, sampler or algorithm differs. It is "
            "measured afresh; the superseded tallies stay stored, unused.",
            *(name, count),
        )
    if dropped := {title for title, _ in old.titles()} - current.keys():
        log.warning("%d curve(s) of the last run are not in this spec. Their tallies stay stored.", len(dropped))
    before, now = (max(sweep.rounds for sweep in manifest.sweeps) for manifest in (old, new))
    if before > now and not refining:
        log.warning(
            "The tables had %d refinement round(s), and now have %d. The tallies stay stored; rounds = %d uses them.",
            *(before, now, before),
        )
    seeds = [sorted({sweep.seed for sweep in manifest.sweeps}) for manifest in (old, new)]
    if set(seeds[0]) - set(seeds[1]):
        log.warning(
            "The tables now use seed %s alone, not %s. The other tallies stay stored; seed = %s pools them.",
            *(seeds[1], seeds[0], sorted({*seeds[0], *seeds[1]})),
        )
