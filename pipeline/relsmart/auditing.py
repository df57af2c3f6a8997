"""Search for a marginal on which a certifier's expected output is below its learner's worst-case error.

Each stage is an ordinary sweep in a folder of its own: a wide screen, a closer look near its worst
marginals, and a confirmation on a seed that the search never saw.
"""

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
_ROUNDING = 1e-9
_OURS = {"audit.parquet", "screen", "closer", "confirm"}


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """What an audit found.

    Attributes
    ----------
    violation
        A marginal on which the certifier is unsound, confirmed on fresh samples, or None. None is no proof.
    slacks
        A row for each stage, marginal and m. `slack` is the expected certificate less the worst-case error.
        `lo` and `hi` bound it, and miss with chance at most 2e-6 in each row.
    """

    certifier: str
    learner: str
    violation: Marginal | None
    slacks: pl.DataFrame
    folder: str

    def __repr__(self) -> str:
        finalists = self.slacks.filter(stage="confirm").sort("hi" if self.violation else "slack")
        worst, searched = finalists.row(0, named=True), self.slacks.unique("marginal", maintain_order=True)
        where = f"{worst['marginal']} at m = {size(worst['m'])}"
        if self.violation:
            title = f"UNSOUND: on {where}, {self.certifier} is below the error of {self.learner}."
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
    certifier, learner
        Replace the spec's. The learner is by default the one that the certifier names.
    out
        By default ``results/audit``.
    """
    storage = Storage(Path("results", "audit") if out is None else out)
    if foreign := [name for name in storage.names() if name not in _OURS and name[0] != "."]:
        raise InputError(f"{storage} holds something else ({foreign[0]}); use a new or empty folder for --out.")
    chosen = {key: value for key, value in {"certifiers": certifier, "learners": learner}.items() if value is not None}
    changes = {**(overrides or {}), **chosen}
    if spec is None:
        spec = DEFAULT_SPEC if changes.get("problem", "minority") == "minority" else {}
    base, first = _starting_point(load_spec(spec, changes))
    fresh = max(base.seed) + 1
    with engines(inline=inline, workers=workers, address=address) as engine:
        stages = _Stages(base, storage, engine, progress)
        screen = stages.run("screen", dict.fromkeys(first, base.m or ()), trials=_SCREEN_TRIALS)
        near = stages.finalists(screen, variations)
        closer = stages.run("closer", near, trials=4 * _SCREEN_TRIALS)
        precision = base.precision or _CONFIRM_PRECISION
        confirm = stages.run("confirm", stages.finalists(closer), precision=precision, seed=(fresh,))
    slacks = pl.concat([screen, closer, confirm])
    records.write_table(storage, "audit", slacks)
    broken = confirm.filter(pl.col("hi") < -_ROUNDING, pl.col("bound") != "upper").sort("hi")
    violation = stages.marginals[broken["marginal"][0]] if len(broken) else None
    return Audit(confirm["certifier"][0], confirm["learner"][0], violation, slacks, str(storage))


def _starting_point(spec: Spec) -> tuple[SweepSpec, list[Marginal]]:
    """The sweep with its one learner and its values of m filled in, and the marginals to screen."""
    base = spec.sweeps[0]
    for key, given in (("sweep", spec.sweeps), ("n", base.n), ("beta", base.beta), ("certifiers", base.certifiers)):
        if given is not None and len(given) != 1:
            raise InputError(f"An audit takes one value of {key}, and got {len(given)}; pick one with --set {key}=…")
    if base.certifiers is None:
        raise InputError("The spec names no certifier; give one with --certifier.")
    alone = base.model_copy(update={"learners": (), "marginal": None, "m": base.m or (1,)})
    site = build_catalog(Spec(spec.name, (alone,))).manifest.sweeps[0].sites[0]
    if site.n > MAX_LISTED:
        raise InputError(f"Got n = {site.n:.3g}; an audit lists every point's mass, so use n up to {MAX_LISTED:.0e}.")
    learners = base.learners if base.learners and len(base.learners) == 1 else (site.subjects[0].certifies,)
    root = isqrt(site.n)
    ms = base.m or tuple(sorted({2, max(root // 4, 1), root, 4 * root}))
    marginals = [*(base.marginal or ()), *suspects(site.n, landmarks=site.landmarks, ms=ms)]
    return base.model_copy(update={"learners": learners, "m": ms, "rounds": 0}), marginals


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

    def finalists(
        self, slacks: pl.DataFrame, around: Callable[[Marginal], Iterable[Marginal]] = lambda marginal: [marginal]
    ) -> dict[Marginal, list[int]]:
        """The marginals around those with the least slack, each with the values of m where that was."""
        chosen: dict[Marginal, list[int]] = {}
        for label, m in slacks.sort("slack", maintain_order=True).head(_FINALISTS).select("marginal", "m").rows():
            for marginal in around(self.marginals[label]):
                chosen.setdefault(marginal, []).append(int(m))
        return chosen
