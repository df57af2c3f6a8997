"""Import a plug-in's modules from their source, and apart from those of every other plug-in."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from relsmart_core.origins import Origin, location, origin, origin_of

Modules = Mapping[str, ModuleType]


class _SourceLoader(SourceFileLoader):
    """Notes the source that it runs. It ignores cached bytecode, which can miss a quick edit."""

    def __init__(self, name: str, path: str, sources: dict[str, bytes]) -> None:
        super().__init__(name, path)
        self._sources = sources

    def get_code(self, fullname: str) -> CodeType:
        self._sources[fullname] = source = self.get_data(self.path)
        return compile(source, self.path, "exec", dont_inherit=True)


class Importer:
    """While it is entered, the user's modules are imported from source. They leave `sys.modules` afterwards.

    With a `folder`, that is searched first, and the user's modules that this process holds are set aside. So each is
    read anew, and two folders may each have a ``helper.py``.

    Attributes
    ----------
    sources
        The text of each module that was imported, by name.
    """

    def __init__(self, folder: Path | None) -> None:
        self.sources: dict[str, bytes] = {}
        self._folder = folder

    def __enter__(self) -> "Importer":
        self._path, self._before = list(sys.path), _users_modules()
        if self._folder:
            for name in self._before:
                del sys.modules[name]
            sys.path.insert(0, str(self._folder))
        sys.meta_path.insert(0, self)
        invalidate_caches()
        return self

    def __exit__(self, *error: object) -> None:
        sys.meta_path.remove(self)
        for name in _users_modules():
            del sys.modules[name]
        sys.modules.update(self._before)
        sys.path[:] = self._path

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Python's hook for finding a module."""
        if name in sys.stdlib_module_names:  # A `statistics.py` in the folder must not break a library's import.
            return PathFinder.find_spec(name, self._path)
        found = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, found), None)
        if spec is None and (file := getattr(self._before.get(name), "__file__", None)):
            spec = spec_from_file_location(name, file)  # The user loaded it from outside `sys.path`.
        if spec and isinstance(spec.loader, SourceFileLoader) and origin(name, spec.origin) == "user":
            spec.loader = _SourceLoader(name, spec.loader.path, self.sources)
        return spec

    def run_file(self, path: Path) -> ModuleType:
        name = "relsmart_plugin"
        loader = _SourceLoader(name, str(path), self.sources)
        sys.modules[name] = module = module_from_spec(ModuleSpec(name, loader))
        module.__file__ = str(path)
        loader.exec_module(module)
        return module


def _users_modules() -> dict[str, ModuleType]:
    """The user's imported modules, apart from the running script."""
    script = sys.modules.get("__main__")
    namespaces = {name: vars(module) for name, module in sys.modules.copy().items() if type(module) is ModuleType}
    return {
        name: sys.modules[name]
        for name, namespace in namespaces.items()
        if sys.modules[name] is not script and location(namespace) and origin_of(namespace) == "user"
    }


def locate(package: str) -> tuple[Origin, str | None]:
    """Whose a top-level module is, and its file or folder. It is not imported, and need not exist."""
    if package in sys.modules:
        path = location(getattr(sys.modules[package], "__dict__", {}))
    elif spec := find_spec(package):
        path = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
    else:
        return "library", None
    return origin(package, path), path


def import_if_users(name: str) -> dict[str, ModuleType]:
    """The module and the packages around it, if they are the user's, as far as they can be imported."""
    words = name.split(".")
    modules = {}
    if locate(words[0])[0] == "user" and words[0] != "__main__":
        with suppress(ImportError):  # The import may be optional, or name an attribute of the module.
            for length in range(1, len(words) + 1):
                prefix = ".".join(words[:length])
                modules[prefix] = import_module(prefix)
    return modules


@contextmanager
def installed(modules: Modules) -> Iterator[None]:
    """Let `import` find these modules for a while, in place of any others of their names."""
    displaced = {name: sys.modules[name] for name in modules if name in sys.modules}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            sys.modules.pop(name, None)
        sys.modules.update(displaced)
