"""The registry of transfer methods, and what a package needs to add one.

A package names a subclass of `Method` under the entry point group `dail.methods`.
"""

import inspect
import re

from dail.control.reference import EFFECTOR, Reference, Target
from dail.core import plugins
from dail.core.errors import InputError, unknown
from dail.maps.gama.method import AnchoredMethod, FinetunedMethod, GamaMethod
from dail.maps.grounded.method import GroundedMethod
from dail.method_base import Fitted, Method, RetargetingMethod, Setup, TransferData
from dail.references.direct.method import DirectMethod
from dail.references.pace.method import PaceMethod
from dail.references.replay.method import ReplayMethod
from dail.references.shadow.method import ShadowMethod

__all__ = [
    "EFFECTOR",
    "Fitted",
    "Method",
    "Reference",
    "RetargetingMethod",
    "Setup",
    "Target",
    "TransferData",
    "method_named",
    "method_names",
]

# In order of preference, where a trial on the expert's own robot does not decide.
_BUILT_IN: dict[str, type[Method]] = {
    "shadow": ShadowMethod,
    "direct": DirectMethod,
    "replay": ReplayMethod,
    "anchored": AnchoredMethod,
    "gama": GamaMethod,
    "grounded": GroundedMethod,
    "pace": PaceMethod,
}
FINETUNED = "finetuned"  # a row that --finetune-steps adds, and that is never chosen
_OTHER_ROWS = ("expert", "random", "unaligned", "proxy_bc", "straight", "ik", FINETUNED)


def method_names() -> list[str]:
    """All that `--method` takes: dail's own in order of preference, and then the plug-ins."""
    return list(dict.fromkeys([*_BUILT_IN, *plugins.installed()]))


def default_names(setup: Setup) -> list[str]:
    """The methods to try when none is named. Installing a plug-in never changes those."""
    return [name for name, kind in _BUILT_IN.items() if kind().is_default(setup)]


def method_named(name: str) -> Method:
    """The method whose row of a table has this `name`. Only then is a plug-in imported."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    if name == FINETUNED:
        return FinetunedMethod()
    entry = plugins.installed().get(name)
    if entry is None:
        raise unknown("method", name, method_names())
    if name in _OTHER_ROWS or not re.fullmatch(r"[a-z]\w*", name, re.ASCII):
        raise InputError(
            f"{entry.value} cannot be called {name!r}; name its entry point with lower-case "
            f"letters, digits and _, and none of {', '.join(_OTHER_ROWS)}"
        )
    kind = plugins.load(entry)
    if not (isinstance(kind, type) and issubclass(kind, Method)) or inspect.isabstract(kind):
        raise InputError(
            f"the method {name!r}, {entry.value}, must be a subclass of dail.methods.Method with "
            "a `fit`, or of RetargetingMethod with a `source`"
        )
    return kind()
