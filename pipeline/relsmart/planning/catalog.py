"""From a spec to its curves, each with the identity that its tallies are stored under."""

import logging
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from relsmart.model.manifest import CurveRecord, CurveTitle, InstanceRecord, Manifest, Role, Sweep, conflicts
from relsmart.planning.footprint import Footprint
from relsmart.planning.identity import array_digest, curve_id, instance_digest, instance_identity
from relsmart.planning.search import TYPICAL_PROBES
from relsmart.plugins.importing import installed
from relsmart.plugins.loading import Plugin, is_plugin, load_plugin
from relsmart.plugins.shipping import with_modules
from relsmart.specs.spec import DEFAULT_PRECISION, Spec, SweepSpec
from relsmart.values.parameters import as_text
from relsmart.values.sources import FileMarginal, Source, without_source
from relsmart_core.errors import InputError, unknown
from relsmart_core.marginals import Marginal
from relsmart_core.protocols import Curve, Instance, Problem, Setting
from relsmart_core.registry import find_problem, load
from relsmart_core.routes.label_budget import within_budget

MAX_CELLS = 1_000_000
_PROBLEM_KEYS = ("n", "beta", "marginal", "hypotheses", "points", "columns", "family")

log = logging.getLogger("relsmart")


@dataclass(frozen=True)
class Catalog:
    """A manifest, with the live curve behind each curve's id."""

    manifest: Manifest
    curves: dict[str, Curve]


def build_catalog(spec: Spec) -> Catalog:
    """Build every curve of a spec and check its routes, without sampling. Raises `InputError`."""
    builders = [_Builder(sweep) for sweep in spec.sweeps]
    cells = sum(builder.cells() for builder in builders)
    if cells > MAX_CELLS:
        raise InputError(
            f"The spec has {cells:,} cells (a search counts as {TYPICAL_PROBES}), and the limit is "
            f"{MAX_CELLS:,}. Use fewer values of n, beta, m, seed or a parameter, or split it over several folders."
        )
    footprint = Footprint()
    for builder in builders:
        roles = [role for role, _ in builder.measured]
        footprint.add_tables(
            builder.spec,
            instances=builder.instances,
            learners=roles.count("learner"),
            certifiers=roles.count("certifier"),
        )
    manifest = Manifest(spec.name, tuple(sweep for builder in builders for sweep in builder.sweeps(footprint)))
    for line in dict.fromkeys(line for builder in builders for line in builder.files_read):
        log.info("%s", line)
    if clashes := conflicts(manifest.titles()):
        raise InputError(
            f"The spec has two different versions of {clashes[0]}. Give each plug-in or marginal its own "
            "`name`, or run them in separate folders."
        )
    return Catalog(manifest, {id_: curve for builder in builders for id_, curve in builder.curves.items()})


def first_instance(sweep: SweepSpec) -> Instance:
    """The instance at the first value of each of a sweep's axes."""
    builder = _Builder(sweep)
    return builder.instance(replace(builder.setting_at(sweep.n[0] if sweep.n else None), **next(builder.variants())))


def _resolve(given: Any) -> Plugin:
    """A built-in is a plug-in with no object, identified by its name."""
    return load_plugin(given) if is_plugin(given) else Plugin(given, None, given)


def _input_name(given: Any) -> str | None:
    """A function's results share its name, so that a fit runs over them. An array has only its content."""
    if isinstance(given, Source):
        return given.path.name
    return getattr(given, "__name__", None) if callable(given) else None


class _Builder:
    def __init__(self, spec: SweepSpec) -> None:
        self.spec = spec
        self.curves: dict[str, Curve] = {}
        self.instances = prod(
            len(axis or [None]) for axis in (spec.n, spec.beta, spec.marginal, spec.labels, *spec.parameters.values())
        )
        marginals = (*(spec.marginal or ()), *(spec.family if isinstance(spec.family, tuple) else ()))
        self.files_read = [marginal.summary for marginal in marginals if isinstance(marginal, FileMarginal)]
        self.source = _resolve(spec.problem)
        given = self.source.value
        self.from_function = callable(given) and not isinstance(given, Problem)
        if self.from_function:
            given = load("relsmart_core.construction_problem:construction_problem")(given)
        self.problem = find_problem(spec.problem) if given is None else given
        if not isinstance(self.problem, Problem):
            raise InputError(
                f"problem = {self.source.name!r}: a plug-in must be a function that returns a construction, "
                "or a relsmart_core.Problem."
            )
        self._check_keys()
        learners = self.problem.learners if spec.learners is None else spec.learners
        certifiers = self.problem.certifiers if spec.certifiers is None else spec.certifiers
        self.measured: list[tuple[Role, Plugin]] = [("learner", _resolve(entry)) for entry in learners]
        self.measured += [("certifier", _resolve(entry)) for entry in certifiers]
        if not self.measured:
            raise InputError("learners and certifiers are both empty; name at least one to measure.")

    def cells(self) -> int:
        spec = self.spec
        goals = len(spec.blowup.goals)
        return (
            len(spec.seed) * self.instances * len(self.measured) * (len(spec.m) if spec.m else TYPICAL_PROBES * goals)
        )

    def sweeps(self, footprint: Footprint) -> Iterator[Sweep]:
        """One class at a time is held as a matrix: long enough to digest it, and to pack it for its curves."""
        spec = self.spec
        precision = None if spec.trials else spec.precision or DEFAULT_PRECISION
        stopping = (precision, spec.trials, spec.blowup.goals, spec.blowup.tolerance, spec.rounds)
        bare = Sweep(spec.seed[0], (), spec.m, *stopping, spec.stored())
        variants = list(self.variants())
        by_size: list[tuple[InstanceRecord, ...]] = []
        for number, n in enumerate(sizes := spec.n or (None,), 1):
            setting = self.setting_at(n)
            if setting.hypotheses is not None:
                footprint.add_class(*setting.hypotheses.shape, copies=len(variants), larger_sizes=len(sizes) - number)
            records = []
            for keys in variants:
                record, targets = self._instance_record(replace(setting, **keys))
                records.append(record)
                if targets is not None and setting.points is not None and keys is variants[0]:
                    footprint.add_class(targets, len(setting.points), copies=1, larger_sizes=len(sizes) - number)
                if targets is not None:
                    alone = replace(bare, instances=(record,))
                    footprint.add_tallies(alone, self.curves, targets=targets, copies=len(spec.seed))
            by_size.append(tuple(records))
        instances = tuple(instance for variant in zip(*by_size, strict=True) for instance in variant)
        return (replace(bare, seed=seed, instances=instances) for seed in spec.seed)

    def _check_keys(self) -> None:
        takes = {*self.problem.needs, *self.problem.allows}
        if "cover" in (self.spec.learners or ()) and self.source.value is None:
            takes.add("radius")
        for key in ("hypotheses", "points"):
            if callable(getattr(self.spec, key)):
                takes.add("n")
                if self.spec.n is None:
                    raise InputError(f"{key} is a function of n, so the spec needs n.")
        given = [key for key in _PROBLEM_KEYS if getattr(self.spec, key) is not None] + list(self.spec.parameters)
        for key in self.problem.needs:
            if key not in given:
                where = "to the spec" if key in _PROBLEM_KEYS else "under [parameters]"
                strange = [name for name in given if name not in takes]
                instead = f" It has no {', '.join(strange)}." if strange else ""
                raise InputError(f"problem = {self.source.name!r} needs {key}; add it {where}.{instead}")
        for key in given:
            if key not in takes:
                misplaced = key in SweepSpec.model_fields and key in self.spec.parameters
                advice = "move it above [parameters]" if misplaced else "remove it"
                raise InputError(
                    f"problem = {self.source.name!r} has no {key}; {advice}. It takes {', '.join(sorted(takes))}."
                )

    def variants(self) -> Iterator[dict[str, Any]]:
        """Each combination of a marginal, a beta, a label budget and the parameters' values, as keys of a setting."""
        spec = self.spec
        family = tuple(map(without_source, spec.family)) if isinstance(spec.family, tuple) else spec.family
        marginals = map(without_source, spec.marginal or [Marginal()])
        axes = (marginals, spec.beta or [None], spec.labels or [None], *spec.parameters.values())
        for marginal, beta, labels, *values in product(*axes):
            parameters = dict(zip(spec.parameters, values, strict=True))
            keys = {"beta": beta, "marginal": marginal, "family": family, "labels": labels, "parameters": parameters}
            yield keys | {"assumed": spec.assumed, "marginal_given": self.from_function and spec.marginal is not None}

    def setting_at(self, n: int | None) -> Setting:
        if self.spec.points is not None:
            return self._examples(n)
        given = self.spec.hypotheses
        if given is None:
            return Setting(n=n)
        from relsmart.inputs.hypotheses import as_hypotheses, read_class

        if isinstance(given, Source):
            matrix, names, _, summary = read_class(given)
            self.files_read.insert(0, summary)
        else:
            matrix, names = as_hypotheses(given(n) if callable(given) else given), None
        if n is not None and matrix.shape[1] != n:
            raise InputError(f"n = {n}, but hypotheses has {matrix.shape[1]} columns; give one for each point.")
        return Setting(hypotheses=matrix, names=names)

    def _examples(self, n: int | None) -> Setting:
        from relsmart.inputs.points import read_points

        given = self.spec.points
        rows, columns, summary = read_points(given(n) if callable(given) else given, self.spec.columns)
        if not callable(given):
            self.files_read.insert(0, summary)
        return Setting(n=n, points=rows, columns=columns)

    def instance(self, setting: Setting) -> Instance:
        with installed(self.source.modules):
            return self.problem.build(replace(setting, parameters=deepcopy(setting.parameters)))

    def _instance_record(self, setting: Setting) -> tuple[InstanceRecord, int | None]:
        """Build an instance and its curves. Also gives its `targets`."""
        digest = instance_digest(instance_identity(self.source.fingerprint, setting, self.spec.sampler))
        parameters = as_text({**setting.parameters, **({} if setting.labels is None else {"labels": setting.labels})})
        instance = self.instance(setting)
        label = instance.label.replace(self.source.name, self._class_name(setting), 1)
        records, names = {}, set()
        for role, plugin in self.measured:
            modules = {**self.source.modules, **plugin.modules}
            try:
                with installed(modules):
                    curve = with_modules(self._curve(instance, role, plugin, setting.labels), modules)
            except InputError as error:
                title = CurveTitle(self.source.name, label, instance.n, setting.beta, role, plugin.name, parameters)
                raise InputError(f"Cannot run {title}. {error}") from error
            id_ = curve_id(digest, role=role, name=plugin.name, fingerprint=plugin.fingerprint, version=curve.version)
            built_in = plugin.value is None and (self.source.value is None or self.from_function)
            self.curves[id_] = curve
            traits = (curve.certifies, curve.reach, curve.seams, curve.restricted, built_in)
            records[id_] = CurveRecord(id_, role, plugin.name, *traits, constant_past_reach=curve.constant_past_reach)
            if role == "certifier" or setting.labels is None or curve.handles_budget:
                names.add(plugin.name)  # theory's exponents for the other learners assume m labels
        self._check_vouching(instance)
        predicted = tuple((pair[0], pair[1], value) for pair, value in instance.predicted.items() if names >= set(pair))
        details = (tuple(records.values()), predicted, instance.paper_bound, instance.landmarks, parameters)
        record = InstanceRecord(
            self.source.name, label, instance.n, setting.beta, instance.horizon, *details, labels=setting.labels
        )
        return record, instance.targets

    def _check_vouching(self, instance: Instance) -> None:
        """The learner that a plug-in certifier names is a built-in or one of this sweep's."""
        for role, plugin in self.measured:
            named = getattr(plugin.value, "learner", None)
            if role == "certifier" and isinstance(named, str):
                known = [*instance.learners, *(other.name for part, other in self.measured if part == "learner")]
                if named not in known:
                    hint = "A learner of your own must be among the spec's learners, or be an audit's --learner."
                    raise InputError(f"In the certifier {plugin.name}: {unknown('learner', named, known)} {hint}")

    def _class_name(self, setting: Setting) -> str:
        if setting.points is not None:
            chosen = f" ({', '.join(setting.columns or ())})" if self.spec.columns else ""
            unnamed = "a function" if callable(self.spec.points) else array_digest(setting.points)[:8]
            return f"{self.source.name} on {_input_name(self.spec.points) or unnamed}{chosen}"
        if setting.hypotheses is None:
            return self.source.name
        given = self.spec.hypotheses
        digest = "" if callable(given) else f" {array_digest(setting.hypotheses)[:8]}"
        return _input_name(given) or f"{self.source.name}{digest}"

    def _curve(self, instance: Instance, role: Role, plugin: Plugin, labels: int | None) -> Curve:
        sampler = self.spec.sampler
        if plugin.value is None:
            built_in = instance.learners if role == "learner" else instance.certifiers
            if plugin.name not in built_in:
                raise InputError(f"{unknown(role, plugin.name, built_in)} Name one of your own as file.py:object.")
            curve = built_in[plugin.name](sampler)
        else:
            plug = instance.plug_learner if role == "learner" else instance.plug_certifier
            if plug is None:
                raise InputError(f'This problem runs no plug-in {role}; problem = "explicit" does.')
            curve = plug(plugin.value, sampler)
        if role == "learner":
            curve = within_budget(curve, labels)
        last = instance.horizon if sampler != "auto" else min(instance.horizon, curve.reach)
        for m in self.spec.m or (1, last):
            curve.route(m)
        return curve
