"""Domain-adaptive imitation learning: move a skill from one robot to another."""

import importlib
from typing import TYPE_CHECKING, Any

from dail import moved

if TYPE_CHECKING:
    from dail.core.errors import InputError, RunError
    from dail.pipeline.stored import load_expert
    from dail.pipeline.transfer import transfer
    from dail.policies.policy import Policy, load_policy

__all__ = ["InputError", "Policy", "RunError", "load_expert", "load_policy", "transfer"]
__version__ = "0.1.0"

moved.install()

# Imported on first use, so that loading a policy needs neither Gymnasium nor TensorFlow.
_HOMES = {
    "InputError": "dail.core.errors",
    "RunError": "dail.core.errors",
    "Policy": "dail.policies.policy",
    "load_policy": "dail.policies.policy",
    "load_expert": "dail.pipeline.stored",
    "transfer": "dail.pipeline.transfer",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dail' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
