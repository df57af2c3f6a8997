"""Search for a marginal on which a certifier's expected output is below its learner's worst-case error.

Each stage is an ordinary sweep in a folder of its own: a wide screen, a closer look near its worst
marginals, and a confirmation on a seed that the search never saw.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import isqrt
from pathlib import Path
from typing import Any

import polars as pl

from relsmart import records
from relsmart.catalog import build_catalog
from relsmart.display import Table, fixed, size, span
from relsmart.engine import Engine
from relsmart.loading import SpecLike, load_spec
from relsmart.manifest import Subject
from relsmart.plugins import is_plugin
from relsmart.running import SweepFailedError, engines, run_session
from relsmart.schemas import METHODS
from relsmart.session import Progress, Session
from relsmart.spec import Spec, SweepSpec
from relsmart.storage import FolderLike, Storage
from relsmart_core.errors import InputError
from relsmart_core.marginals import MAX_LISTED, Marginal
from relsmart_core.suspects import suspects, variations

DEFAULT_SPEC = {"problem": "minority", "n": 10_000, "beta": 0.5, "certifiers": "repeat"}
_SCREEN_TRIALS = 1024
_FINALISTS = 3
_CONFIRM_PRECISION = 0.005
_MOST_HALVINGS = 12
_ROUNDING = 1e-9
_OURS = {"audit.parquet", "screen", "closer", "confirm"}
_SUSPECT = (pl.col("slack") < -_ROUNDING) & (pl.col("bound") != "upper")
_BROKEN = _SUSPECT & (pl.col("hi") < -_ROUNDING)


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """What an audit found.

    Attributes
    ----------
    learner, vouched_for
        The learner that was measured, and the one that the certifier names.
    violation
        A marginal on which the certifier is unsound, confirmed on fresh samples, or None. None is no proof.
    slacks
        A row for each stage, marginal and m. `slack` is the expected certificate less the worst-case error.
        `lo` and `hi` bound it, and miss with chance at most 2e-6 in each row.
    """

    certifier: str
    learner: str
    vouched_for: str | None
    violation: Marginal | None
    slacks: pl.DataFrame
    folder: str

    def __repr__(self) -> str:
        order = (~_BROKEN, "hi") if self.violation else (~_SUSPECT, "slack")
        finalists = self.slacks.filter(stage="confirm").sort(order)
        worst, searched = finalists.row(0, named=True), self.slacks.unique("marginal", maintain_order=True)
        where = f"{worst['marginal']} at m = {size(worst['m'])}"
        if self.violation:
            title = f"UNSOUND for {self.learner}: on {where}, {self.certifier} is below its error."
        elif len(finalists.filter(_SUSPECT)):
            title = (
                f"UNDECIDED: on {where}, {self.certifier} seems below the error of {self.learner}, "
                "by too little to confirm. A smaller precision may settle it."
            )
        else:
            title = f"No violation found for {self.certifier} and {self.learner}. The smallest slack is on {where}."
        rows = [
            [
                *(row["marginal"], size(row["m"]), fixed(row["certificate"], 4), fixed(row["error"], 4)),
                *(fixed(row["slack"], 4), span(row["lo"], row["hi"], 4), row["method"], row["bound"]),
            ]
            for row in finalists.iter_rows(named=True)
        ]
        kinds = ", ".join(f"{count} {kind}" for kind, count in searched["kind"].value_counts().sort("kind").rows())
        ms = ", ".join(map(size, self.slacks["m"].unique().sort()))
        notes = [
            "These rows use fresh samples. Each interval misses with chance at most 2e-6.",
            f"Searched {len(searched)} marginals ({kinds}) at m = {ms}.",
            f"{self.folder}/audit.parquet lists them all.",
        ]
        if self.learner != self.vouched_for:
            notes.append(f"{self.certifier} names the learner {self.vouched_for}, of which this audit says nothing.")
        if not self.violation:
            notes.append("A search is not a proof: other marginals, targets and sizes were not tried.")
        header = ["marginal", "m", "certificate", "error", "slack", "interval", "method", "error bound"]
        return Table(title, header, rows, notes).text()


def audit(
    spec: SpecLike | None = None,
    out: FolderLike | None = None,
    *,
    certifier: Any = None,
    learner: Any = None,
    overrides: Mapping[str, Any] | None = None,
    inline: bool = False,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Audit:
    """Search marginals for one that breaks a certifier.

    Parameters
    ----------
    spec
        One problem at one n and β; by default the minority class at n = 10,000 and β = 0.5. Its `m` are
        searched, or else a few around √n, and so are its marginals. Its `precision` is the confirmation's.
    certifier
        Replaces the spec's.
    learner
        By default the one that the certifier names. The spec's learners are its rivals, and are not audited.
    out
        By default ``results/audit-<the certifier's name>``.
    """
    chosen = {key: value for key, value in {"certifiers": certifier, "learners": learner}.items() if value is not None}
    changes = {**(overrides or {}), **chosen}
    if spec is None:
        spec = DEFAULT_SPEC if changes.get("problem", "minority") == "minority" else {}
    base, audited, first = _starting_point(load_spec(spec, changes), learner_given=learner is not None)
    storage = Storage(out or Path("results", "audit-" + re.sub(r"[^\w.]+", "-", audited.name)[:80]))
    if foreign := [name for name in storage.names() if name not in _OURS and name[0] != "."]:
        raise InputError(f"{storage} holds something else ({foreign[0]}); use a new or empty folder for --out.")
    with engines(inline=inline, workers=workers, address=address) as engine:
        stages = _Stages(base, storage, engine, progress)
        screen = stages.run("screen", dict.fromkeys(first, base.m or ()), trials=_SCREEN_TRIALS)
        near = stages.finalists(screen, variations)
        closer = stages.run("closer", near, trials=4 * _SCREEN_TRIALS)
        confirm = stages.confirm(stages.finalists(closer))
    slacks = pl.concat([screen, closer, confirm])
    records.write_table(storage, "audit", slacks)
    broken = confirm.filter(_BROKEN).sort("hi")
    violation = stages.marginals[broken["marginal"][0]] if len(broken) else None
    return Audit(audited.name, confirm["learner"][0], audited.certifies, violation, slacks, str(storage))


def _starting_point(spec: Spec, *, learner_given: bool) -> tuple[SweepSpec, Subject, list[Marginal]]:
    """The sweep with its one learner and its values of m filled in, its certifier, and the marginals to screen."""
    base = spec.sweeps[0]
    for key, given in (("sweep", spec.sweeps), ("n", base.n), ("beta", base.beta), ("certifiers", base.certifiers)):
        if given is not None and len(given) != 1:
            raise InputError(f"An audit takes one value of {key}, and got {len(given)}; pick one with --set {key}=…")
    if base.certifiers is None:
        raise InputError("The spec names no certifier; give one with --certifier.")
    plugged = tuple(filter(is_plugin, base.learners or ()))
    alone = base.model_copy(update={"learners": plugged, "marginal": None, "m": base.m or (1,)})
    site = build_catalog(Spec(spec.name, (alone,))).manifest.sweeps[0].sites[0]
    if site.n > MAX_LISTED:
        raise InputError(f"Got n = {site.n:.3g}; an audit lists every point's mass, so use n up to {MAX_LISTED:.0e}.")
    (audited,) = site.playing("certifier")
    by_name = {subject.name: given for subject, given in zip(site.playing("learner"), plugged, strict=False)}
    learners = base.learners if learner_given else (by_name.get(audited.certifies or "", audited.certifies),)
    root = isqrt(site.n)
    ms = base.m or tuple(sorted({2, max(root // 4, 1), root, 4 * root}))
    marginals = [*(base.marginal or ()), *suspects(site.n, landmarks=site.landmarks, ms=ms)]
    return base.model_copy(update={"learners": learners, "m": ms, "rounds": 0}), audited, marginals


class _Stages:
    def __init__(
        self,
        base: SweepSpec,
        storage: Storage,
        engine: Callable[[], Engine],
        progress: Callable[[Progress], None] | None,
    ) -> None:
        self._base, self._storage, self._engine, self._progress = base, storage, engine, progress
        self.marginals: dict[str, Marginal] = {}

    def run(self, stage: str, candidates: Mapping[Marginal, Iterable[int]], **keys: Any) -> pl.DataFrame:
        """Measure the certificate and the error on each marginal, at its values of m."""
        distinct = {marginal.label: (marginal, ms) for marginal, ms in candidates.items()}
        self.marginals |= {label: marginal for label, (marginal, _) in distinct.items()}
        keys = {"precision": None, "trials": None} | keys
        sweeps = tuple(
            self._base.model_copy(update=keys | {"marginal": (marginal,), "m": tuple(sorted(set(ms)))})
            for marginal, ms in distinct.values()
        )
        with Session(Spec(f"audit-{stage}", sweeps), f"{self._storage}/{stage}") as session:
            results = run_session(session, self._engine, self._progress)
        if results.failures:
            raise SweepFailedError(results)
        seeds = len(sweeps[0].seed)
        labels = pl.DataFrame(
            {
                "instance": [sweep.sites[0].instance for sweep in session.manifest.sweeps[::seeds]],
                "marginal": list(distinct),
                "kind": ["off-support" if marginal.outside else marginal.kind for marginal, _ in distinct.values()],
            }
        )
        cells = session.analysis.cells
        learned = cells.filter(role="learner").join(labels, on="instance", maintain_order="left")
        both = learned.join(cells.filter(role="certifier"), on=["instance", "m"], suffix="_c", maintain_order="left")
        return both.select(
            pl.lit(stage).alias("stage"),
            *("marginal", "kind", "m"),
            certifier="name_c",
            learner="name",
            certificate="value_c",
            error="value",
            slack=pl.col("value_c") - pl.col("value"),
            lo=pl.col("strict_lo_c") - pl.col("strict_hi"),
            hi=pl.col("strict_hi_c") - pl.col("strict_lo"),
            worst_target="worst_target",
            method=pl.max_horizontal(pl.col("method", "method_c").cast(pl.Enum(METHODS))).cast(pl.String),
            bound="bound",
        )

    def confirm(self, candidates: Mapping[Marginal, Iterable[int]]) -> pl.DataFrame:
        """Measure on a new seed. A slack that seems negative gets more trials, until it is proved so or is tiny.

        The intervals hold after every trial, so looking again costs no confidence.
        """
        precision = self._base.precision or _CONFIRM_PRECISION
        wide = pl.col("hi") - pl.col("slack") > 2 * min(precision, _CONFIRM_PRECISION)
        for halvings in range(_MOST_HALVINGS):
            slacks = self.run(
                "confirm", candidates, precision=precision / 2**halvings, seed=(max(self._base.seed) + 1,)
            )
            if len(slacks.filter(_BROKEN)) or slacks.filter(_SUSPECT, wide).is_empty():
                break
        return slacks

    def finalists(
        self, slacks: pl.DataFrame, around: Callable[[Marginal], Iterable[Marginal]] = lambda marginal: [marginal]
    ) -> dict[Marginal, list[int]]:
        """The marginals around those with the least slack, each with the values of m where that was."""
        chosen: dict[Marginal, list[int]] = {}
        for label, m in slacks.sort("slack", maintain_order=True).head(_FINALISTS).select("marginal", "m").rows():
            for marginal in around(self.marginals[label]):
                chosen.setdefault(marginal, []).append(int(m))
        return chosen
