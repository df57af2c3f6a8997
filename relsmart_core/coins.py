"""Make a plug-in's coins fresh in each fit, and the same from run to run.

A plug-in may draw from three kinds of source, and all are seeded from the trial's generator:

- those that it holds: generators, and attributes called `random_state` or `seed`, at any depth of its attributes, its
  closures and the globals of the user's modules;
- the global generators of `numpy.random` and `random`;
- generators that it makes without a seed, which would take one from the operating system.
"""

import gc
import pickle
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import IOBase
from logging import Logger
from types import FrameType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
from numpy.random import BitGenerator, Generator, RandomState, SeedSequence

from relsmart_core.origins import globals_read, home, modules_imported, nested_code, origin_of

Built = TypeVar("Built")

GENERATORS = (BitGenerator, RandomState, random.Random, SeedSequence)
"""The types whose state is overwritten. A NumPy `Generator` keeps its state in a `BitGenerator`."""

_GLOBAL_GENERATORS = (np.random.random.__self__, random.random.__self__)  # type: ignore[attr-defined]


def is_deterministic(plugin: Any) -> bool:
    """Whether a plug-in declares that its output depends on the sample alone."""
    return getattr(plugin, "deterministic", False) is True


class _SeedAttribute:
    """An object's attribute that holds a seed, with the methods of a generator."""

    def __init__(self, attributes: dict[str, Any], name: str) -> None:
        self._attributes, self._name = attributes, name

    def __getstate__(self) -> Any:
        return self._attributes[self._name]

    def seed(self, value: Any) -> None:
        self._attributes[self._name] = value

    __setstate__ = seed


class _Search:
    """The sources of randomness that can be reached from `root`, short of those that `earlier` has met."""

    def __init__(self, root: Any, earlier: dict[int, Any], *, keep_seeds: bool) -> None:
        self.sources: list[Any] = []
        self.met: dict[int, Any] = {}
        self.calls_seed = False
        self._keep_seeds = keep_seeds
        stack = [root]
        while stack:
            value = stack.pop()
            if id(value) not in self.met and id(value) not in earlier:
                self.met[id(value)] = value
                stack += filter(gc.is_tracked, self._visit(value))  # numbers and text are not tracked

    def _visit(self, value: Any) -> Iterable[Any]:
        """Note what is random in a value, and return its parts."""
        if isinstance(value, random.SystemRandom | Logger | IOBase | FrameType):
            return ()  # The first has no state, and the others lead to the whole process.
        if isinstance(value, GENERATORS):
            self.sources.append(value)
            return ()
        if isinstance(value, FunctionType):
            return self._visit_function(value)
        if isinstance(value, ModuleType | type):
            if origin_of(home(value)) != "user":
                return ()
            members = [member for name, member in vars(value).items() if name not in ("__builtins__", "__loader__")]
            return [*members, *value.__bases__] if isinstance(value, type) else members
        attributes = vars(value) if type(value).__dictoffset__ else {}
        if "py_func" in attributes:  # A function compiled by Numba, which leads to the whole compiler.
            return [attributes["py_func"]]
        for name in ("random_state", "seed"):
            if name in attributes and self._is_replaced(value, attributes[name]):
                self.sources.append(_SeedAttribute(attributes, name))
        return [*gc.get_referents(value), *attributes.values()]

    def _visit_function(self, function: FunctionType) -> Iterable[Any]:
        if origin_of(home(function)) != "user":
            return function.__closure__ or ()
        code = function.__code__
        self.calls_seed |= any("seed" in part.co_names for part in nested_code(code))
        modules = map(sys.modules.get, modules_imported(code, home(function).get("__package__")))
        held = (function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function))
        return [*held, *globals_read(function).values(), *modules]

    def _is_replaced(self, holder: Any, seed: Any) -> bool:
        if seed is None:  # Left so, the processes of scikit-learn's `n_jobs` would seed themselves.
            return hasattr(holder, "get_params") or hasattr(holder, "get_n_splits")
        return (type(seed) is int or isinstance(seed, np.integer)) and not self._keep_seeds


class Coins:
    """All the randomness of one plug-in. With `keep_seeds`, a number given as a `random_state` or `seed` stays.

    >>> coins = Coins(random.random)
    >>> def toss(seed):
    ...     with coins.drawn_from(np.random.default_rng(seed)):
    ...         return random.random()
    >>> toss(1) == toss(1) != toss(2)
    True
    """

    def __init__(self, plugin: Any, keep_seeds: bool = False) -> None:
        self._plugin, self._keep_seeds = plugin, keep_seeds
        self._search_built = True
        self._global_seeds: list[int] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Coins, (self._plugin, self._keep_seeds)  # Another process has other objects to find.

    @cached_property
    def _held(self) -> _Search:
        return _Search(self._plugin, {}, keep_seeds=self._keep_seeds)

    @contextmanager
    def drawn_from(self, rng: Generator) -> Iterator[None]:
        """Seed every source from `rng`, and afterwards put each back as it was."""
        sources = [*_GLOBAL_GENERATORS, *self._held.sources]
        states = [_state(source) for source in sources]
        self._search_built = True
        try:
            self._global_seeds = _seed(_GLOBAL_GENERATORS, rng)
            _seed(self._held.sources, rng)
            with _entropy_from(rng):
                yield
        finally:
            for source, state in zip(sources, states, strict=True):
                _restore(source, state)

    def renew(self, rng: Generator) -> None:
        """Within `drawn_from`, give fresh coins to one fit or call.

        A held source is seeded again, since the plug-in may draw only from copies of it. The global generators run
        on, unless the plug-in seeds them itself.
        """
        _seed(self._held.sources, rng)
        if self._held.calls_seed:
            _seed(_GLOBAL_GENERATORS, rng)

    def build(self, constructor: Callable[[], Built], rng: Generator) -> Built:
        """Within `drawn_from`, construct an object, and give it fresh coins whatever seeds its constructor chose."""
        built = constructor()
        if self._search_built:  # A constructor that made no source is not searched again in this batch of trials.
            found = _Search(built, self._held.met, keep_seeds=self._keep_seeds).sources
            own = [source for source in found if source is not rng.bit_generator]
            _seed(own, rng)
            self._search_built = bool(own)
        self.renew(rng)
        return built

    def shared(self) -> dict[int, Any]:
        """A memo with which `deepcopy` shares the held generators, which are slow to copy."""
        return {id(source): source for source in self._held.sources}

    def watch(self, action: Callable[[], Built], rng: Generator) -> tuple[Built, bool]:
        """First thing in `drawn_from`: an action's result, and whether it drew from a source or made one unseeded.

        The global generators' states are slow to read, so their next draws are compared with their seeds' first.
        """
        sources = [rng.bit_generator, *self._held.sources]
        before = [pickle.dumps(_state(source)) for source in sources]
        result, tossed = action(), False
        for source, seed in zip(_GLOBAL_GENERATORS, self._global_seeds, strict=True):
            next_draw = source.random()
            _set_seed(source, seed)
            tossed |= next_draw != source.random()
        return result, tossed or before != [pickle.dumps(_state(source)) for source in sources]

    def are_tossed_by(self, action: Callable[[], object]) -> bool:
        """Whether the action draws from any source, or makes one without a seed."""
        rng = np.random.default_rng(0)
        with self.drawn_from(rng):
            return self.watch(action, rng)[1]


def _seed(sources: Sequence[Any], rng: Generator) -> list[int]:
    """Seed each source from `rng`, and give the seeds."""
    seeds = [int(rng.random() * 2**32) for _ in sources]
    for source, seed in zip(sources, seeds, strict=True):
        _set_seed(source, seed)
    return seeds


def _set_seed(source: Any, seed: int) -> None:
    if isinstance(source, BitGenerator | SeedSequence):
        source.__init__(seed)  # type: ignore[misc]
    elif isinstance(source, RandomState) and not isinstance(source._bit_generator, np.random.MT19937):
        source.set_state(RandomState(type(source._bit_generator)(seed)).get_state(legacy=False))
    else:
        source.seed(seed)


def _state(source: Any) -> Any:
    return source.state if isinstance(source, SeedSequence) else source.__getstate__()


def _restore(source: Any, state: Any) -> None:
    if isinstance(source, SeedSequence):
        SeedSequence.__init__(source, **state)
    else:
        source.__setstate__(state)


@contextmanager
def _entropy_from(rng: Generator) -> Iterator[None]:
    """Let `rng` supply the seed of each generator that the plug-in makes without one.

    Neither library has a hook for this, so the function through which each finds a seed is replaced for a while.
    """
    numpy_module: Any = np.random.bit_generator
    random_class: Any = random.Random
    system_bits, system_seed = numpy_module.randbits, random_class.seed

    def randbits(bits: int) -> Any:
        return int(rng.random() * 2**53) if _is_for_plugin(sys._getframe(1)) else system_bits(bits)

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        system_seed(self, int(rng.random() * 2**53) if a is None and _is_for_plugin(sys._getframe(1)) else a, version)

    numpy_module.randbits, random_class.seed = randbits, seed
    try:
        yield
    finally:
        numpy_module.randbits, random_class.seed = system_bits, system_seed


def _is_for_plugin(frame: FrameType | None) -> bool:
    """Not so in a library's own thread, nor in set-up that runs once in a process and so would shift the stream."""
    while frame and origin_of(frame.f_globals) == "library":
        if frame.f_code.co_name == "<module>" or frame.f_globals["__name__"] == "tempfile":
            return False
        frame = frame.f_back
    return frame is not None
