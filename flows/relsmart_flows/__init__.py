"""Prefect flows for relsmart, and the `relsmart` command. Prefect is imported when a flow is first used."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from relsmart_flows.flow import hunt, sweep

__all__ = ["hunt", "sweep"]

# Prefect reports to its makers as it is imported, and this is the only switch that it reads by then.
os.environ.setdefault("DO_NOT_TRACK", "1")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from relsmart_flows import flow
    from relsmart_flows.settings import secure_temporary_server

    secure_temporary_server()
    return getattr(flow, name)
