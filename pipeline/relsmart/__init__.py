"""Measure the sample blowup of relatively smart learning (Dughmi and Pour, COLT 2026).

Each name is imported on first use, so that the command starts quickly and a worker loads little.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relsmart.api.auditing import audit
    from relsmart.api.certifying import certify
    from relsmart.api.evaluating import evaluate
    from relsmart.api.hunting import HuntFailedError, hunt
    from relsmart.api.merging import merge
    from relsmart.api.paper_claims import claims
    from relsmart.api.preview import plan
    from relsmart.api.reading import fit, load, status
    from relsmart.api.replaying import replay
    from relsmart.api.reporting import report
    from relsmart.api.running import SweepFailedError, run
    from relsmart.specs.loading import preset_text as init
    from relsmart.tables.results import Results
    from relsmart_core.errors import InputError

_HOMES = {
    "HuntFailedError": "relsmart.api.hunting:HuntFailedError",
    "InputError": "relsmart_core.errors:InputError",
    "Results": "relsmart.tables.results:Results",
    "SweepFailedError": "relsmart.api.running:SweepFailedError",
    "audit": "relsmart.api.auditing:audit",
    "report": "relsmart.api.reporting:report",
    "certify": "relsmart.api.certifying:certify",
    "claims": "relsmart.api.paper_claims:claims",
    "evaluate": "relsmart.api.evaluating:evaluate",
    "fit": "relsmart.api.reading:fit",
    "hunt": "relsmart.api.hunting:hunt",
    "init": "relsmart.specs.loading:preset_text",
    "load": "relsmart.api.reading:load",
    "merge": "relsmart.api.merging:merge",
    "plan": "relsmart.api.preview:plan",
    "replay": "relsmart.api.replaying:replay",
    "run": "relsmart.api.running:run",
    "status": "relsmart.api.reading:status",
}
__all__ = [
    "HuntFailedError",
    "InputError",
    "Results",
    "SweepFailedError",
    "audit",
    "certify",
    "claims",
    "evaluate",
    "fit",
    "hunt",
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
