"""From a spec to its curves, each with the identity that its tallies are stored under."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relsmart.manifest import Manifest, Place, Role, Site, Subject, Sweep, conflicts
from relsmart.plugins import Plugin, is_plugin, load_plugin
from relsmart.search import TYPICAL_PROBES
from relsmart.spec import DEFAULT_PRECISION, Spec, SweepSpec
from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Curve, Instance, Problem, Setting
from relsmart_core.registry import find_problem

MAX_CELLS = 1_000_000
_PROBLEM_KEYS = ("n", "beta", "marginal", "hypotheses", "family")


@dataclass(frozen=True)
class Catalog:
    """A manifest, with the live curve behind each subject's id."""

    manifest: Manifest
    curves: dict[str, Curve]


def build_catalog(spec: Spec) -> Catalog:
    """Build every curve of a spec and check its routes, without sampling. Raises `InputError`."""
    builders = [_Builder(sweep) for sweep in spec.sweeps]
    cells = sum(builder.cells() for builder in builders)
    if cells > MAX_CELLS:
        raise InputError(
            f"The spec has {cells:,} cells (a search counts as {TYPICAL_PROBES}), and the limit is "
            f"{MAX_CELLS:,}. Use fewer values of n, beta, m or seed, or split it over several folders."
        )
    manifest = Manifest(spec.name, tuple(sweep for builder in builders for sweep in builder.sweeps()))
    if clashes := conflicts(manifest.places()):
        raise InputError(
            f"The spec has two different versions of {clashes[0]}. Give each plug-in or marginal its own "
            "`name`, or run them in separate folders."
        )
    return Catalog(manifest, {id_: curve for builder in builders for id_, curve in builder.curves.items()})


def _digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _resolve(subject: Any) -> Plugin:
    """A built-in is a plug-in with no object, identified by its name."""
    return load_plugin(subject) if is_plugin(subject) else Plugin(subject, None, subject)


class _Builder:
    def __init__(self, spec: SweepSpec) -> None:
        self.spec = spec
        self.curves: dict[str, Curve] = {}
        self.source = _resolve(spec.problem)
        self.problem = self.source.value if is_plugin(spec.problem) else find_problem(spec.problem)
        if not isinstance(self.problem, Problem):
            raise InputError(f"problem = {self.source.name!r}: a plug-in must be a relsmart_core.Problem.")
        self._check_keys()
        learners = self.problem.learners if spec.learners is None else spec.learners
        certifiers = self.problem.certifiers if spec.certifiers is None else spec.certifiers
        self.cast: list[tuple[Role, Plugin]] = [("learner", _resolve(entry)) for entry in learners]
        self.cast += [("certifier", _resolve(entry)) for entry in certifiers]
        if not self.cast:
            raise InputError("learners and certifiers are both empty; name at least one to measure.")

    def cells(self) -> int:
        spec = self.spec
        axes = prod(len(axis or [None]) for axis in (spec.seed, spec.n, spec.beta, spec.marginal))
        return axes * len(self.cast) * (len(spec.m) if spec.m else TYPICAL_PROBES * len(spec.blowup.goals))

    def sweeps(self) -> Iterator[Sweep]:
        spec = self.spec
        sites = tuple(self._site(*setting) for setting in self._settings())
        precision = None if spec.trials else spec.precision or DEFAULT_PRECISION
        stopping = (precision, spec.trials, spec.blowup.goals, spec.blowup.tolerance, spec.rounds)
        source = spec.stored()
        return (Sweep(seed, sites, spec.m, *stopping, source) for seed in spec.seed)

    def _check_keys(self) -> None:
        takes = {*self.problem.needs, *self.problem.allows}
        if callable(self.spec.hypotheses):
            takes.add("n")
            if self.spec.n is None:
                raise InputError("hypotheses is a function of n, so the spec needs n.")
        for key in _PROBLEM_KEYS:
            given = getattr(self.spec, key) is not None
            if not given and key in self.problem.needs:
                raise InputError(f"problem = {self.source.name!r} needs {key}; add it to the spec.")
            if given and key not in takes:
                raise InputError(
                    f"problem = {self.source.name!r} has no {key}; remove it. It takes {', '.join(sorted(takes))}."
                )

    def _settings(self) -> Iterator[tuple[Setting, str]]:
        """Each setting, with a digest of its content."""
        spec = self.spec
        classes = [self._class(n) for n in spec.n or [None]]
        family = [_content(entry) for entry in spec.family] if isinstance(spec.family, tuple) else spec.family
        for marginal in spec.marginal or [Marginal()]:
            shared = _digest([self.source.fingerprint, _content(marginal), family, spec.sampler])
            for beta, (setting, content) in product(spec.beta or [None], classes):
                full = replace(setting, beta=beta, marginal=marginal, family=spec.family)
                yield full, f"{shared}/{content}/{setting.n}/{beta!r}"

    def _class(self, n: int | None) -> tuple[Setting, str]:
        given = self.spec.hypotheses
        if given is None:
            return Setting(n=n), ""
        from relsmart.inputs import as_hypotheses, read_hypotheses

        if isinstance(given, str):
            matrix, names = read_hypotheses(Path(given))
        else:
            matrix, names = as_hypotheses(given(n) if callable(given) else given), None
        if n is not None and matrix.shape[1] != n:
            raise InputError(f"n = {n}, but hypotheses has {matrix.shape[1]} columns; give one for each point.")
        return Setting(hypotheses=matrix, names=names), _digest([_matrix_digest(matrix), names])

    def _site(self, setting: Setting, content: str) -> Site:
        instance = self.problem.build(setting)
        label = instance.label.replace(self.source.name, self._class_name(setting), 1)
        subjects = {}
        for role, plugin in self.cast:
            try:
                curve = self._curve(instance, role, plugin)
            except InputError as error:
                place = Place(self.source.name, label, instance.n, setting.beta, role, plugin.name)
                raise InputError(f"Cannot run {place}. {error}") from error
            identity = f"{content}/{role}/{plugin.name}/{plugin.fingerprint}/{curve.version}"
            id_ = sha256(identity.encode()).hexdigest()[:16]
            self.curves[id_] = curve
            subjects[id_] = Subject(id_, role, plugin.name, curve.certifies, curve.reach, curve.seams, curve.restricted)
        names = {plugin.name for _, plugin in self.cast}
        self._check_vouching(instance)
        predicted = tuple((pair[0], pair[1], value) for pair, value in instance.predicted.items() if names >= set(pair))
        measured = (tuple(subjects.values()), predicted, instance.paper_bound, instance.landmarks)
        return Site(self.source.name, label, instance.n, setting.beta, instance.horizon, *measured)

    def _check_vouching(self, instance: Instance) -> None:
        """The learner that a plug-in certifier names is a built-in or one of this sweep's."""
        for role, plugin in self.cast:
            named = getattr(plugin.value, "learner", None)
            if role == "certifier" and isinstance(named, str):
                known = [*instance.learners, *(other.name for part, other in self.cast if part == "learner")]
                if named not in known:
                    hint = "A learner of your own must be among the spec's learners, or be an audit's --learner."
                    raise InputError(f"In the certifier {plugin.name}: {unknown('learner', named, known)} {hint}")

    def _class_name(self, setting: Setting) -> str:
        """A function's classes share a name, so that a fit runs over them. An array has only its content."""
        given = self.spec.hypotheses
        if setting.hypotheses is None:
            return self.source.name
        if isinstance(given, str):
            return Path(given).name
        if callable(given):
            return str(getattr(given, "__name__", self.source.name))
        return f"{self.source.name} {_matrix_digest(setting.hypotheses)[:8]}"

    def _curve(self, instance: Instance, role: Role, plugin: Plugin) -> Curve:
        sampler = self.spec.sampler
        if plugin.value is None:
            built_in = instance.learners if role == "learner" else instance.certifiers
            if plugin.name not in built_in:
                raise unknown(role, plugin.name, built_in)
            curve = built_in[plugin.name](sampler)
        else:
            plug = instance.plug_learner if role == "learner" else instance.plug_certifier
            if plug is None:
                raise InputError(f'This problem runs no plug-in {role}; problem = "explicit" does.')
            curve = plug(plugin.value, sampler)
        last = instance.horizon if sampler != "auto" else min(instance.horizon, curve.reach)
        for m in self.spec.m or (1, last):
            curve.route(m)
        return curve


def _matrix_digest(matrix: NDArray[np.bool_]) -> str:
    return _digest([matrix.shape, sha256(np.packbits(matrix).tobytes()).hexdigest()])


def _content(marginal: Marginal) -> str:
    return _digest(asdict(replace(marginal, name=None)))
