"""Domain-adaptive imitation learning: move a skill from one robot to another."""

import importlib
from typing import TYPE_CHECKING, Any

from dail.core.version import __version__ as __version__

if TYPE_CHECKING:
    from dail.core.errors import InputError, RunError
    from dail.policies.policy import Policy, load_policy
    from dail.runs.playback.subject import load_expert
    from dail.runs.transfer.api import transfer

__all__ = ["InputError", "Policy", "RunError", "load_expert", "load_policy", "transfer"]


# Imported on first use, so that loading a policy needs neither Gymnasium nor TensorFlow.
_HOMES = {
    "InputError": "dail.core.errors",
    "RunError": "dail.core.errors",
    "Policy": "dail.policies.policy",
    "load_policy": "dail.policies.policy",
    "load_expert": "dail.runs.playback.subject",
    "transfer": "dail.runs.transfer.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dail' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
