"""Numba's cache never holds an old kernel, and is not needed."""

import importlib
import sys

import numba
import pytest

from relsmart_core.kernels import jit

HEADER = "from relsmart_core.kernels.jit import inline, kernel\n"
FILES = {
    "__init__": "",
    "limits": "STEP = 1",
    "inner": HEADER + "from .limits import STEP\n@inline\ndef step(x):\n    return x + STEP",
    "outer": HEADER + "from upgraded.inner import step\n@kernel\ndef twice(x):\n    return step(step(x))",
    "unrelated": "",
}


def forget():
    for name in [name for name in sys.modules if name.startswith("upgraded")]:
        del sys.modules[name]
    jit._read.cache_clear()


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes a package's files, and imports its kernel as a new process would."""
    (tmp_path / "upgraded").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def install(**changes):
        for name, text in (FILES | changes).items():
            if not (file := tmp_path / f"upgraded/{name}.py").exists() or file.read_text() != text:
                file.write_text(text)
        forget()
        importlib.import_module("upgraded.unrelated")
        return importlib.import_module("upgraded.outer").twice

    yield install
    forget()


def test_a_kernel_is_compiled_again_exactly_when_something_beneath_it_changes(install):
    for changes, value, cached in [
        ({}, 2, False),
        ({"unrelated": "x = 1"}, 2, True),
        ({"limits": "STEP = 5"}, 10, False),
        ({"inner": FILES["inner"].replace("x + STEP", "x - STEP")}, -2, False),
    ]:
        twice = install(**changes)
        assert (twice(0), bool(twice.stats.cache_hits)) == (value, cached)


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere the user's cache folder is not set by XDG_CACHE_HOME.")
def test_a_kernel_runs_with_nowhere_to_cache(install, tmp_path, monkeypatch):
    blocked = tmp_path / "upgraded/__pycache__"
    blocked.touch()  # Unlike a permission, a file in the folder's place stops root too.
    monkeypatch.setenv("XDG_CACHE_HOME", str(blocked))
    twice = install()
    assert (twice(0), twice.stats.cache_path) == (2, None)
