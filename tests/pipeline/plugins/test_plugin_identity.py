"""An edit to anything beneath a plug-in is measured afresh, and no edit means a resume."""

import pickle
import random
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import relsmart
from relsmart.planning.catalog import build_catalog
from relsmart.plugins import loading as plugins
from relsmart.plugins.loading import load_plugin
from relsmart.plugins.shipping import dumps
from relsmart.specs.loading import load_spec

JOB = {"problem": "thresholds", "n": 2, "m": 1, "trials": 4, "learners": []}
RATE = {"helper.py": "RATE = 0.125"}
PACKAGE = {"pack/__init__.py": "from . import front", "pack/deep.py": "import pack\nRATE = 0.125"}
# Each certifier returns 0.125, and that number is written once.
PROJECTS = {
    "at the top": RATE | {"p.py": "import helper\ndef cert(p): return helper.RATE"},
    "a constant": RATE | {"p.py": "from helper import RATE\ndef cert(p): return RATE"},
    "in a function": RATE | {"p.py": "def cert(p):\n from helper import RATE\n return RATE"},
    "by name": RATE | {"p.py": "import importlib\ndef cert(p): return importlib.import_module('helper').RATE"},
    "a module's state": {
        "helper.py": "RATE = 0\ndef set_up():\n global RATE\n RATE = 0.125",
        "p.py": "def cert(p):\n import helper\n helper.set_up()\n return helper.RATE",
    },
    "a package": PACKAGE
    | {
        "pack/front.py": "def rate():\n from . import deep\n return deep.RATE",
        "p.py": "def cert(p):\n import pack\n return pack.front.rate()",
    },
    "a bare folder": {"bare/deep.py": "RATE = 0.125", "p.py": "import bare.deep\ndef cert(p): return bare.deep.RATE"},
    "data": {"rate.txt": "0.125", "p.py": "import numpy\nRATE = numpy.loadtxt('rate.txt')\ncert = lambda p: +RATE"},
    "defaultdict": {
        "helper.py": "import collections\nT = collections.defaultdict(lambda: 0.125)",
        "p.py": "from helper import T\ndef cert(p): return T[len(p)]",
    },
    "a decorator class": {
        "helper.py": "import functools\nclass S:\n def __init__(s, f): functools.update_wrapper(s, f)\n"
        " def __call__(s, p): return 0.125 * s.__wrapped__(p)\n@S\ndef cert(p): return 1",
        "p.py": "from helper import cert",
    },
    "a named partial": {
        "p.py": "from functools import *\ndef f(r, p): return r\ncert = update_wrapper(partial(f, 0.125), f)"
    },
    "pydantic": {"p.py": "import pydantic\nclass C(pydantic.BaseModel):\n r: float = 0.125\ndef cert(p): return C().r"},
    "numba": {"p.py": "import numba\n@numba.njit\ndef rate(): return 0.125\ndef cert(p): return rate()"},
    "an enum": {"p.py": "import enum\nclass E(float, enum.Enum):\n A = 0.125\ndef cert(p): return E.A.value"},
    "a named tuple": {"p.py": "import typing\nclass T(typing.NamedTuple):\n r: float = 0.125\ncert = lambda p: T().r"},
    "a dataclass": {
        "p.py": "from dataclasses import *\n@dataclass(slots=True)\nclass D:\n"
        " r: list[float] = field(default_factory=lambda: [0.125])\ncert = lambda p: D().r[0]"
    },
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in repr(getattr(module, "__spec__", None)):
            del sys.modules[name]


def write(files, rate="0.125"):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text.replace("0.125", rate))


def rates(certifiers):
    return relsmart.run(JOB | {"certifiers": certifiers}, "out", inline=True).certificates["rate"].to_list()


def notebook(code, namespace=None):
    namespace = namespace or {"__name__": "__main__"}
    exec(code, namespace)
    return namespace


@pytest.mark.parametrize("project", PROJECTS)
def test_an_edit_within_one_process_is_seen(project):
    fingerprints = []
    for rate, subject in [("0.125", "p.py:cert"), ("0.625", "p.py:cert"), ("0.375", "p:cert"), ("0.125", "p:cert")]:
        write(PROJECTS[project], rate)
        (curve,) = build_catalog(load_spec(JOB | {"certifiers": subject})).curves.values()
        assert pickle.loads(dumps(curve)).prepare(1).draw(np.random.default_rng(0), 1) == float(rate)
        fingerprints.append(load_plugin("p.py:cert").fingerprint)
    assert fingerprints[0] == fingerprints[3] and len(set(fingerprints)) == 3


@pytest.mark.parametrize("project", [name for name, files in PROJECTS.items() if "0.125" in files["p.py"]])
def test_an_edit_to_a_notebook_s_cell_is_seen(project):
    code = PROJECTS[project]["p.py"]
    cells = (code, "unrelated = 1\n" + code, code.replace("0.125", "0.625"))
    first, again, edited = (load_plugin(notebook(cell)["cert"]).fingerprint for cell in cells)
    assert first == again != edited


def test_no_edit_gives_the_same_fingerprint_in_another_process(sandbox):
    projects = {name: files for name, files in PROJECTS.items() if name != "data"}
    projects["odd values"] = {
        "p.py": "import logging, random, re, typing, numpy as np\nfrom relsmart_core.certifiers.repeat import Repeat\n"
        "class A: pass\nclass B: pass\n"
        "HELD = {A(), B(), 'a', 'b'}, np.random.default_rng(), random.random(), np.random.default_rng().random()\n"
        "MORE = typing.TypeVar('T'), re.compile('a'), logging.getLogger('x'), np.log, np.random.rand, Repeat(6, 1)\n"
        "def cert(p):\n import scipy\n return HELD, MORE"
    }
    for name, files in projects.items():
        write({f"{name}/{file}": text for file, text in files.items()})
    subjects = [f"{Path.cwd()}/{name}/p.py:cert" for name in projects]
    code = f"from relsmart.plugins.loading import *; print(*(load_plugin(s).fingerprint for s in {subjects}))"
    assert sandbox.python(code).stdout.split() == [load_plugin(subject).fingerprint for subject in subjects]


def test_two_folders_each_have_their_own_helper_on_workers(sandbox):
    for name, project, rate in [("a", "at the top", "0.25"), ("b", "in a function", "0.5"), ("c", "by name", "0.75")]:
        files = PROJECTS[project]
        write({f"work/{name}/helper.py": files["helper.py"], f"work/{name}/{name}.py": files["p.py"]}, rate)
    write({"work/helper.py": "RATE = 0"})
    job = JOB | {"certifiers": ["a/a.py:cert", "b/b.py:cert", "c/c.py:cert"]}
    code = f"import helper, relsmart; print(*relsmart.run({job}, workers=1).certificates['rate'], helper.RATE)"
    assert sandbox.python(code).stdout.split() == ["0.25", "0.5", "0.75", "0"]


def test_a_notebook_s_class_sees_a_changed_global_after_a_run():
    cells = notebook("RATE = 0.25\nclass Cert:\n def certify(self, p): return RATE")
    assert rates(cells["Cert"]) == [0.25]
    assert rates(notebook("RATE = 0.5", cells)["Cert"]) == [0.5]


def test_a_notebook_s_function_sees_an_edit_to_what_it_imports(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    cert = notebook(PROJECTS["in a function"]["p.py"])["cert"]
    for rate in ("0.25", "0.75"):
        write(RATE, rate)
        assert rates(cert) == [float(rate)]


def test_code_older_than_its_file_is_not_stored_as_that_file(folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    write({"mine.py": "def cert(p): return 0.125"})
    old = import_module("mine").cert
    write({"mine.py": "def cert(p): return 0.125"}, "0.5")
    assert rates(old) == [0.125]
    del sys.modules["mine"]
    assert rates(import_module("mine").cert) == [0.5]


PROBLEM = """
from relsmart_core import Curve, Exact, Instance, Problem, Route

def prepare(m):
    import helper
    return Exact(["any"], [helper.RATE])

def build(setting):
    from helper import RATE
    curve = Curve("1", 9, lambda m: Route("exact", 1e-6), prepare)
    return Instance("mine", setting.n, int(8 * RATE), {"flat": lambda sampler: curve})

PROBLEM = Problem(build, learners=("flat",))
"""


def test_a_problem_sees_an_edit_to_what_it_imports():
    for rate in ("0.25", "0.75"):
        write({"a/p.py": PROBLEM, "a/helper.py": RATE["helper.py"]}, rate)
        errors = relsmart.run({"problem": "a/p.py:PROBLEM", "n": 2, "m": 1}, "out", inline=True).errors
        assert errors["error"].to_list() == [float(rate)]


def test_a_generator_in_a_module_imported_late_repeats():
    write({"helper.py": "import random\nRNG = random.Random(1)"})
    write({"p.py": "def cert(p):\n import helper\n return helper.RNG.random()"})
    job = JOB | {"certifiers": "p.py:cert", "trials": 64}
    first, second = (relsmart.run(job, out, inline=True).certificates["rate"][0] for out in "ab")
    assert first == second


def test_a_change_in_our_own_code_counts_if_the_plug_in_uses_it(monkeypatch):
    write({"p.py": "from relsmart_core.certifiers.repeat import Repeat\nwraps = lambda p: Repeat(6, 1).certify(p)"})
    write({"q.py": "alone = lambda p: 0.5"})
    read_bytes = Path.read_bytes

    def fingerprints(change):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + change * (path.name == "numerics.py"))
            patch.setattr(plugins, "_source_digest", plugins._source_digest.__wrapped__)
            return load_plugin("p.py:wraps").fingerprint, load_plugin("q.py:alone").fingerprint

    before, after = fingerprints(b""), fingerprints(b"# changed")
    assert before[0] != after[0] and before[1] == after[1]


def test_the_user_s_installed_package_counts_by_its_source(folder, monkeypatch):
    files = {"mine/__init__.py": "cert = 0.125", "mine-1.dist-info/RECORD": "mine/__init__.py,,"}
    files["mine-1.dist-info/direct_url.json"] = "{}"
    write({"p.py": "def cert(p):\n import mine\n return mine.cert"})
    fingerprints = []
    for number, rate in enumerate(("0.125", "0.125", "0.625")):
        write({f"{number}/site-packages/{name}": text for name, text in files.items()}, rate)
        monkeypatch.syspath_prepend(folder / f"{number}/site-packages")
        fingerprints.append(load_plugin("p.py:cert").fingerprint)
    assert fingerprints[0] == fingerprints[1] != fingerprints[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import sys\ncert = len\nsys.exit(0)", r"p\.py: it exits"),
        ("def cert(p): import helper", r"p\.py:cert, which imports helper: it exits"),
        ("def cert(p) pass", r"p\.py: SyntaxError"),
    ],
)
def test_a_file_that_cannot_be_imported_is_named(text, message):
    write({"p.py": text, "helper.py": "raise SystemExit"})
    with pytest.raises(relsmart.InputError, match=message):
        load_plugin("p.py:cert")


def test_loading_leaves_the_process_as_it_was():
    def state():
        return pickle.dumps((random.getstate(), np.random.get_state(), sys.path))  # noqa: NPY002

    write(RATE | {"p.py": "import helper, numpy, random\nrandom.seed(1)\nnumpy.random.seed(1)\ncert = len"})
    before = state()
    load_plugin("p.py:cert")
    assert state() == before and "helper" not in sys.modules
