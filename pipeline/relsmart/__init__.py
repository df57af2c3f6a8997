"""Measure the sample blowup of relatively smart learning (Dughmi and Pour, COLT 2026).

Each name is imported on first use, so that the command starts quickly and a worker loads little.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relsmart.auditing import audit
    from relsmart.evaluating import evaluate
    from relsmart.loading import preset_text as init
    from relsmart.merging import merge
    from relsmart.paper_claims import claims
    from relsmart.preview import plan
    from relsmart.reading import fit, load, status
    from relsmart.replaying import replay
    from relsmart.reporting import report
    from relsmart.results import Results
    from relsmart.running import SweepFailedError, run
    from relsmart_core.errors import InputError

_HOMES = {
    "InputError": "relsmart_core.errors:InputError",
    "Results": "relsmart.results:Results",
    "SweepFailedError": "relsmart.running:SweepFailedError",
    "audit": "relsmart.auditing:audit",
    "report": "relsmart.reporting:report",
    "claims": "relsmart.paper_claims:claims",
    "evaluate": "relsmart.evaluating:evaluate",
    "fit": "relsmart.reading:fit",
    "init": "relsmart.loading:preset_text",
    "load": "relsmart.reading:load",
    "merge": "relsmart.merging:merge",
    "plan": "relsmart.preview:plan",
    "replay": "relsmart.replaying:replay",
    "run": "relsmart.running:run",
    "status": "relsmart.reading:status",
}
__all__ = [
    "InputError",
    "Results",
    "SweepFailedError",
    "audit",
    "claims",
    "evaluate",
    "fit",
    "init",
    "load",
    "merge",
    "plan",
    "replay",
    "report",
    "run",
    "status",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'relsmart' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return __all__
