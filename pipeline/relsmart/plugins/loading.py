"""Users' own learners, certifiers and problems: load them, name them, and notice when they change."""

import sys
from functools import cache
from hashlib import sha256
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from types import MappingProxyType, ModuleType
from typing import Any, NamedTuple

from numpy.random import default_rng

from relsmart.plugins.describing import Description
from relsmart.plugins.importing import Importer, Modules, import_if_users, locate
from relsmart.plugins.shipping import dumps
from relsmart_core.coins import Coins
from relsmart_core.errors import InputError, unknown


class Plugin(NamedTuple):
    """A loaded plug-in.

    Attributes
    ----------
    fingerprint
        Changes with anything that its results depend on.
    modules
        The user's modules that it imports inside functions. Run it with these `installed`.
    """

    name: str
    value: Any
    fingerprint: str
    modules: Modules = MappingProxyType({})


def is_plugin(given: Any) -> bool:
    return not isinstance(given, str) or ":" in given


def load_plugin(given: Any) -> Plugin:
    """Resolve ``file.py:object``, ``module:object`` or an object. The first two are read anew from their files."""
    folder = None
    if isinstance(given, str):
        place, _, attribute = given.rpartition(":")
        folder = Path(place).absolute().parent if place.endswith(".py") else Path.cwd()
    # Coins tossed at import are fixed, or the plug-in would be another one in each run.
    with Importer(folder) as importer, Coins(None).drawn_from(default_rng(0)):
        if folder:
            name, value = f"{Path(place).name}:{attribute}", _load(importer, place, attribute)
        else:
            name, value = _name_of(given), given
        modules: dict[str, ModuleType] = {}
        while True:
            description = _describe(name, value, modules)
            imported = _import_ahead(name, description.imports)
            if imported.keys() <= modules.keys():
                return Plugin(name, value, _fingerprint(description, importer.sources), modules)
            modules |= imported


def _name_of(value: Any) -> str:
    for name in (getattr(value, "name", None), getattr(value, "__name__", None)):
        if isinstance(name, str):
            return name
    shown = " ".join(repr(value).split())
    return type(value).__name__ if " at 0x" in shown else shown


def _load(importer: Importer, place: str, attribute: str) -> Any:
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(
            f"There is no plug-in file {place}. A spec's paths count from the folder that it is in, which for a "
            "results folder's spec.toml is that folder."
        )
    try:
        module = importer.run_file(Path(place)) if place.endswith(".py") else import_module(place)
    except (Exception, SystemExit) as error:
        raise _cannot_load(place, error) from error
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        names = (name for name in vars(module) if not name.startswith("_"))
        raise unknown(f"object in {place}:", attribute, names) from None


def _import_ahead(plugin: str, names: set[str]) -> dict[str, ModuleType]:
    """Import now what the plug-in will import when it runs, so that it is fingerprinted and sent to workers."""
    modules: dict[str, ModuleType] = {}
    for name in sorted(names):
        try:
            modules |= import_if_users(name)
        except (Exception, SystemExit) as error:
            raise _cannot_load(f"{plugin}, which imports {name}", error) from error
    return modules


def _cannot_load(what: str, error: BaseException) -> InputError:
    if isinstance(error, SystemExit):
        return InputError(
            f"Cannot load the plug-in {what}: it exits when it is imported, with {error.code!r}. "
            'Put what should run only as a script under if __name__ == "__main__".'
        )
    return InputError(f"Cannot load the plug-in {what}: {type(error).__name__}: {error}")


def _describe(name: str, value: Any, modules: Modules) -> Description:
    try:
        dumps((value, modules))
        return Description((value, modules))
    except Exception as error:
        raise InputError(f"The plug-in {name} cannot be sent to workers: {error}") from error


def _fingerprint(description: Description, imported: dict[str, bytes]) -> str:
    """A digest of the live object, of the user's whole files, and of the packages beneath them."""
    files = {name: Path(file) for name, file in description.files.items() if name not in imported}
    sources = imported | {name: file.read_bytes() for name, file in files.items() if file.is_file()}
    packages = description.packages | {name.partition(".")[0] for name in description.imports}
    if any(locate(package)[0] == "relsmart" for package in packages):
        packages.add("relsmart_core")
    texts = {name: _digest(source) for name, source in sources.items()}
    releases = {package: _release(package) for package in packages}
    return sha256(repr((description.text, sorted(texts.items()), sorted(releases.items()))).encode()).hexdigest()


def _digest(source: bytes) -> str:
    return sha256(source.replace(b"\r\n", b"\n")).hexdigest()


def _release(package: str) -> str:
    """What tells one release of a package from another, unless the package is the user's own source."""
    whose, path = locate(package)
    # NumPy's version is recorded with each run, and built-in cells do not depend on it either.
    if path is None or whose == "user" or package == "numpy" or package in sys.stdlib_module_names:
        return ""
    top = Path(path).parent if Path(path).stem == "__init__" else Path(path)
    return _source_digest(top) if whose == "relsmart" else _installed_release(top)


@cache
def _source_digest(top: Path) -> str:
    """It is read once, as a package is imported once."""
    files = sorted(top.rglob("*.py")) if top.is_dir() else [top]
    return _digest(repr([(file.relative_to(top).as_posix(), _digest(file.read_bytes())) for file in files]).encode())


@cache
def _installed_release(top: Path) -> str:
    """A library's name and version. One that came from no index, such as the user's own, can change under them."""
    for record in sorted(top.parent.glob("*.dist-info/RECORD")):
        lines = b"\n" + record.read_bytes()
        if any(f"\n{top.name}{end}".encode() in lines for end in "/,"):
            if not record.with_name("direct_url.json").exists():
                return record.parent.name
            return record.parent.name + _source_digest(top)
    return _source_digest(top)
