"""Search for a marginal on which a certifier's expected output is below its learner's worst-case error.

Each stage is an ordinary sweep, evaluated in memory: a wide screen, a closer look near its worst marginals,
and a confirmation on a seed that the search never saw.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

import polars as pl

from relsmart.api.audit_plan import plan_audit
from relsmart.api.evaluating import analyse
from relsmart.api.jobs import Progress
from relsmart.api.running import engines
from relsmart.execution.engine import Engine
from relsmart.model.schemas import METHODS
from relsmart.plugins.loading import is_plugin
from relsmart.specs.loading import SpecLike, load_spec
from relsmart.specs.spec import Spec, SweepSpec
from relsmart.store import records
from relsmart.store.storage import FolderLike, Storage
from relsmart.values.display import Table, fixed, size, span
from relsmart_core.audit import other_rows
from relsmart_core.audit.suspects import largest_subset, variations
from relsmart_core.errors import InputError
from relsmart_core.marginals import Marginal

DEFAULT_SPEC = {"problem": "minority", "n": 10_000, "beta": 0.5, "certifiers": "repeat"}
_SCREEN_TRIALS, _CLOSER_TRIALS = 1024, 4096
_MANY_MARGINALS = 512
"""A screen of more marginals than this gives each a quarter of the trials."""

_DOUBTFUL_SHARE = 1 / 32
_FINALISTS = 3
_CONFIRM_PRECISION = 0.005
_MOST_HALVINGS = 12
_ROUNDING = 1e-9
_OURS = {"audit.parquet", "screen", "closer", "confirm"}
"""What `out` may hold already. An audit by the first release has a folder for each stage."""

_OTHER_ROW = pl.col("worst_target") == other_rows.TARGET
_SUSPECT = (pl.col("slack") < -_ROUNDING) & (pl.col("bound") != "upper")
_BROKEN = _SUSPECT & (pl.col("hi") < -_ROUNDING)
_UNDECIDED = _SUSPECT & (pl.col("slack") < -2 * pl.col("noise"))
"""A tight certifier's slack is estimated below 0 half of the time, so that alone says nothing."""

_WORST_BROKEN_FIRST = (~_BROKEN, _OTHER_ROW, "hi")
"""A violation on the problem's own targets comes first, since a sweep can repeat it."""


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
        `lo` and `hi` bound it, and miss with chance at most 2e-6 in each row. `noise` is about the
        most that its standard error can be.
    subset_size
        The uniform marginal on every set of up to so many points was searched.
    """

    certifier: str
    learner: str
    vouched_for: str | None
    violation: Marginal | None
    slacks: pl.DataFrame
    folder: str
    subset_size: int

    def __repr__(self) -> str:
        order = _WORST_BROKEN_FIRST if self.violation else (~_UNDECIDED, "slack")
        finalists = self.slacks.filter(stage="confirm").sort(order)
        worst, searched = finalists.row(0, named=True), self.slacks.unique("marginal", maintain_order=True)
        where = f"{worst['marginal']} at m = {size(worst['m'])}"
        if self.violation:
            title = f"UNSOUND for {self.learner}: on {where}, {self.certifier} is below its error."
        elif len(finalists.filter(_UNDECIDED)):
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
        if self.subset_size:
            notes.insert(2, f"Among them is the uniform marginal on every set of up to {self.subset_size} points.")
        if len(finalists.filter(_OTHER_ROW, _SUSPECT)):
            notes.append(
                "In the paper's class, the mass off the row can lie on another row and carry both labels. The errors "
                "here allow for that, while a sweep labels that mass 0."
            )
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
        searched, or else a few around √n, and so are its marginals. A learner or certifier that asks for the
        marginal is told the first of those throughout. Its `precision` is the confirmation's.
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
    base, audited, first, points = plan_audit(load_spec(spec, changes), learner_given=learner is not None)
    storage = Storage(out or Path("results", "audit-" + re.sub(r"[^\w.]+", "-", audited.name)[:80]))
    if foreign := [name for name in storage.names() if name not in _OURS and name[0] != "."]:
        raise InputError(f"{storage} holds something else ({foreign[0]}); use a new or empty folder for --out.")
    with engines(inline=inline, workers=workers, address=address) as engine:
        stages = _Stages(base, engine, progress)
        trials = _SCREEN_TRIALS // 4 if len(first) > _MANY_MARGINALS else _SCREEN_TRIALS
        screen = stages.run("screen", [(marginal, m) for marginal in first for m in base.m or ()], trials=trials)
        near = [(other, m) for marginal, m in stages.finalists(screen) for other in variations(marginal)]
        closer = stages.run("closer", near + stages.doubtful(screen), trials=_CLOSER_TRIALS)
        confirm = stages.confirm(stages.finalists(closer))
    slacks = pl.concat([screen, closer, confirm])
    records.write_table(storage, "audit", slacks)
    broken = confirm.filter(_BROKEN).sort(_WORST_BROKEN_FIRST)
    violation = stages.marginals[broken["marginal"][0]] if len(broken) else None
    learner_name = confirm["learner"][0]
    return Audit(audited.name, learner_name, audited.certifies, violation, slacks, str(storage), largest_subset(points))


def _variance(mean: str, trials: str) -> pl.Expr:
    """The largest variance that a mean of so many losses in [0, 1] can have. An exact value has no trials."""
    return pl.when(pl.col(trials) > 0).then(pl.col(mean) * (1 - pl.col(mean)) / pl.col(trials)).otherwise(0.0)


Candidate = tuple[Marginal, int]
"""A marginal and a sample size."""


class _Stages:
    """Measures slacks, and picks from them what the next stage measures."""

    def __init__(
        self, base: SweepSpec, engine: Callable[[], Engine], progress: Callable[[Progress], None] | None
    ) -> None:
        self._base, self._engine, self._progress = base, engine, progress
        self.marginals: dict[str, Marginal] = {}

    def run(self, stage: str, candidates: Iterable[Candidate], **keys: Any) -> pl.DataFrame:
        """Measure the certificate and the error of each candidate. `keys` replace the spec's."""
        groups = self._by_sample_sizes(candidates)
        keys = {"precision": None, "trials": None} | keys
        sweeps = tuple(
            self._base.model_copy(update=keys | {"marginal": tuple(marginals), "m": ms})
            for ms, marginals in groups.items()
        )
        analysis = analyse(Spec(f"audit-{stage}", sweeps), self._engine, self._progress)
        one_seed = analysis.manifest.sweeps[:: len(sweeps[0].seed)]
        measured = [marginal for marginals in groups.values() for marginal in marginals]
        labels = pl.DataFrame(
            {
                "instance": [instance.label for sweep in one_seed for instance in sweep.instances],
                "marginal": [marginal.label for marginal in measured],
                "kind": ["off-support" if marginal.outside else marginal.kind for marginal in measured],
            }
        )
        learned = analysis.cells.filter(role="learner").join(labels, on="instance", maintain_order="left")
        if self._base.problem == "minority":
            learned = self._with_other_rows(learned)
        certified = analysis.cells.filter(role="certifier")
        return learned.join(certified, on=["instance", "m"], suffix="_c", maintain_order="left").select(
            pl.lit(stage).alias("stage"),
            *("marginal", "kind", "m"),
            certifier="name_c",
            learner="name",
            certificate="value_c",
            error="value",
            slack=pl.col("value_c") - pl.col("value"),
            lo=pl.col("strict_lo_c") - pl.col("strict_hi"),
            hi=pl.col("strict_hi_c") - pl.col("strict_lo"),
            noise=(_variance("value", "trials") + _variance("value_c", "trials_c")).sqrt(),
            worst_target="worst_target",
            method=pl.max_horizontal(pl.col("method", "method_c").cast(pl.Enum(METHODS))).cast(pl.String),
            bound="bound",
        )

    def _by_sample_sizes(self, candidates: Iterable[Candidate]) -> dict[tuple[int, ...], list[Marginal]]:
        """The distinct marginals, grouped so that those with the same values of m can share a sweep."""
        sizes: dict[str, set[int]] = defaultdict(set)
        for marginal, m in candidates:
            self.marginals.setdefault(marginal.label, marginal)
            sizes[marginal.label].add(m)
        groups: dict[tuple[int, ...], list[Marginal]] = defaultdict(list)
        for label, ms in sizes.items():
            groups[tuple(sorted(ms))].append(self.marginals[label])
        return groups

    def _with_other_rows(self, errors: pl.DataFrame) -> pl.DataFrame:
        """The worst-case errors, once the targets of the paper's other rows count too."""
        (learner,) = self._base.learners or ()
        built_in = None if is_plugin(learner) else learner
        rows = errors.to_dicts()
        for row in rows:
            if outside := self.marginals[row["marginal"]].outside:
                error, bound = other_rows.worst_error(built_in, outside, int(row["m"]))
                if error > row["value"] + _ROUNDING:
                    row["worst_target"] = other_rows.TARGET
                if bound != "none":
                    row["bound"] = bound
                row |= {key: max(row[key], error) for key in ("value", "strict_lo", "strict_hi")}
        return pl.DataFrame(rows, schema=errors.schema)

    def confirm(self, candidates: list[Candidate]) -> pl.DataFrame:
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

    def finalists(self, slacks: pl.DataFrame) -> list[Candidate]:
        """The least slacks on the problem's own targets, and the least on another row's."""
        ranked = slacks.sort("slack", maintain_order=True)
        return self._candidates(ranked.filter(~_OTHER_ROW).head(_FINALISTS).vstack(ranked.filter(_OTHER_ROW).head(1)))

    def doubtful(self, slacks: pl.DataFrame) -> list[Candidate]:
        """The lowest slacks that seem negative, unless one is surely so. Among many, noise can outrank a real one."""
        if len(slacks.filter(_BROKEN)):
            return []
        ranked = slacks.filter(_SUSPECT).sort("slack", maintain_order=True)
        return self._candidates(ranked.head(ceil(_DOUBTFUL_SHARE * len(slacks))))

    def _candidates(self, slacks: pl.DataFrame) -> list[Candidate]:
        exact = {float(m): m for m in self._base.m or ()}  # the tables hold m as a float
        return [(self.marginals[label], exact[float(m)]) for label, m in slacks.select("marginal", "m").rows()]
