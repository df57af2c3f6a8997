"""Users' own learners, certifiers and problems: load them, name them, and notice when they change."""

import dis
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from relsmart.shipping import dumps
from relsmart_core.errors import InputError, unknown

_OURS = ("relsmart", "relsmart_core", "relsmart_flows")
_LIBRARY = tuple(sysconfig.get_path(kind) for kind in ("stdlib", "platstdlib", "purelib", "platlib"))
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
_BOOKKEEPING = {"__dict__", "__weakref__", "__module__", "__doc__", "__firstlineno__", "__slotnames__"}
_BOOKKEEPING |= {"_abc_impl", "__dataclass_fields__", "__dataclass_params__", "__annotations__"}


class Plugin(NamedTuple):
    name: str
    value: Any
    fingerprint: str


def is_plugin(subject: Any) -> bool:
    return not isinstance(subject, str) or ":" in subject


def load_plugin(subject: Any) -> Plugin:
    """Resolve ``file.py:object``, ``module:object`` or an object. Its own code then pickles by value."""
    source = b""
    if isinstance(subject, str):
        place, _, attribute = subject.rpartition(":")
        module, source = _load_module(place)
        try:
            value = attrgetter(attribute)(module)
        except AttributeError:
            names = (name for name in vars(module) if not name.startswith("_"))
            raise unknown(f"object in {place}:", attribute, names) from None
        name = f"{Path(place).name}:{attribute}"
    else:
        value, name = subject, _name_of(subject)
    try:
        description = repr(_Describer().describe(value)).encode()
        dumps(value)
    except Exception as error:
        raise InputError(f"The plug-in {name} cannot be sent to workers: {error}") from error
    return Plugin(name, value, sha256(source + description).hexdigest())


def _name_of(value: Any) -> str:
    for name in (getattr(value, "name", None), getattr(value, "__name__", None)):
        if isinstance(name, str):
            return name
    shown = " ".join(repr(value).split())
    return type(value).__name__ if " at 0x" in shown else shown


def _load_module(place: str) -> tuple[ModuleType, bytes]:
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(
            f"There is no plug-in file {place}. A spec's paths count from the folder that it is in, which for a "
            "results folder's spec.toml is that folder."
        )
    try:
        if not place.endswith(".py"):
            with _importing_from(Path.cwd()):
                module = import_module(place)
            return module, Path(str(module.__file__)).read_bytes() if _is_users(module) and _file(module) else b""
        path = Path(place)
        source = path.read_bytes()
        module = ModuleType(f"relsmart_plugin_{sha256(source).hexdigest()[:12]}")
        module.__file__ = place
        sys.modules[module.__name__] = module
        with _importing_from(path.parent):  # from source, since cached bytecode can miss a quick edit
            exec(compile(source, place, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"Cannot load the plug-in {place}: {type(error).__name__}: {error}") from error
    return module, source.replace(b"\r\n", b"\n")


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _file(module: ModuleType) -> str | None:
    return getattr(module, "__file__", None)


def _is_users(module: ModuleType | None) -> bool:
    """Whether the module is the user's own, as opposed to an installed library."""
    if module is None or module.__name__ == "__main__":
        return True
    file = _file(module) or ""
    installed = file.startswith(_LIBRARY) or "site-packages" in file or "dist-packages" in file
    return file.endswith(".py") and not installed and module.__name__.partition(".")[0] not in _OURS


class _Describer:
    """Spells out all that an object's behaviour depends on, in the same words in every process.

    The user's code is described by its live bytecode and the values that it refers to, and a library's by
    its name and version. Each user module that is met is registered to pickle by value.
    """

    def __init__(self) -> None:
        self._open: list[int] = []
        self._code_seen: dict[int, int] = {}

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | complex):
            return repr(value)
        if isinstance(value, ModuleType | FunctionType | type):
            if id(value) in self._code_seen:
                return "again", self._code_seen[id(value)]
            self._code_seen[id(value)] = len(self._code_seen)
            return self._definition(value)
        if id(value) in self._open:
            return "cycle", self._open.index(id(value))
        self._open.append(id(value))
        try:
            return self._data(value)
        finally:
            self._open.pop()

    def _data(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and value.dtype != object:
            return value.dtype.str, value.shape, sha256(value.tobytes()).hexdigest()
        if type(value) in (list, tuple):
            return [self.describe(entry) for entry in value]
        if isinstance(value, set | frozenset):
            return [self.describe(entry) for entry in sorted(value, key=repr)]
        if isinstance(value, Mapping):
            return [(self.describe(key), self.describe(entry)) for key, entry in value.items()]
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, value.co_varnames, self.describe(value.co_consts)
        if isinstance(value, property):
            return self.describe((value.fget, value.fset))
        for inner in ("__wrapped__", "attrname"):  # decorators, and functools.cached_property
            if hasattr(value, inner):
                return type(value).__name__, self.describe(getattr(value, "func", getattr(value, inner)))
        if isinstance(value, np.ufunc) or type(value).__name__ in ("member_descriptor", "_tuplegetter"):
            return repr(value)
        parts = value.__reduce_ex__(4)
        if isinstance(parts, str):
            return parts
        return [self.describe(list(part) if isinstance(part, Iterator) else part) for part in parts]

    def _definition(self, value: ModuleType | FunctionType | type) -> Any:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        name = getattr(value, "__qualname__", value.__name__)
        if module is not None and not _is_users(module):
            package = module.__name__.partition(".")[0]
            version = None if package == "numpy" else getattr(sys.modules[package], "__version__", None)
            cells = self._closure(value) if isinstance(value, FunctionType) and "<locals>" in name else ()
            return module.__name__, name, version, cells
        if module is not None and module.__name__ != "__main__":
            cloudpickle.register_pickle_by_value(module)
        if isinstance(value, ModuleType):
            return self.describe({key: entry for key, entry in vars(value).items() if key[:2] != "__"})
        if isinstance(value, type):
            members = {key: entry for key, entry in vars(value).items() if key not in _BOOKKEEPING}
            return name, self.describe(value.__bases__), self.describe(members)
        used = {key: value.__globals__[key] for key in _names(value.__code__) if key in value.__globals__}
        parts = (value.__code__, value.__defaults__, value.__kwdefaults__, used, vars(value))
        return self.describe(parts), self._closure(value)

    def _closure(self, function: FunctionType) -> Any:
        return self.describe([cell.cell_contents for cell in function.__closure__ or ()])


def _names(code: CodeType) -> Iterator[str]:
    """The globals that code reads. `co_names` would add its attributes, and any namesake of theirs."""
    loads = (step for step in dis.get_instructions(code) if step.opname in _GLOBAL_LOADS)
    yield from (step.argval for step in loads if step.argval[:2] != "__")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
