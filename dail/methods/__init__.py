"""Transfer methods: two domains' data in, a controller out.

A method is a folder with a `fit(work: Workspace) -> Fitted`, and a line in `METHODS`. The plan and
the computation graph ask that line what the method requires, and know no method by name.
"""

import importlib
from typing import Any, NamedTuple

from dail.policies.network import Controller


class Fitted(NamedTuple):
    """A method's controller, and figures measured without the learner's target task."""

    controller: Controller
    diagnosis: dict[str, Any]


class Method(NamedTuple):
    """What a method is made of, and what it requires.

    `module` has its `fit`. `networks` names a function, as `module:name`, that adds its networks
    and their steps to a `CompGraph`. A method with `steps_setting` runs only if that setting
    gives it learner steps of its own, after the method that it `starts_from`.
    """

    module: str
    needs_proxy_episodes: bool
    networks: str | None = None
    starts_from: str | None = None
    steps_setting: str | None = None

    def fit(self, work: Any) -> Fitted:
        """Train on a `Workspace`, or restore what its folder holds."""
        return importlib.import_module(self.module).fit(work)


# In order of preference: the first that ran is the chosen one.
METHODS = {
    "shadow": Method(
        "dail.methods.shadow.method",
        needs_proxy_episodes=False,
        networks="dail.methods.shadow.graph:add_networks",
    ),
    "anchored": Method(
        "dail.methods.gama.anchored",
        needs_proxy_episodes=True,
        networks="dail.methods.gama.networks:add_networks",
    ),
    "gama": Method(
        "dail.methods.gama.method",
        needs_proxy_episodes=True,
        networks="dail.methods.gama.networks:add_networks",
    ),
}
# Stages that improve on a method's policy. Each adds a row to the table, and is never chosen.
REFINEMENTS = {
    "finetuned": Method(
        "dail.methods.gama.finetune",
        needs_proxy_episodes=True,
        starts_from="anchored",
        steps_setting="finetune_steps",
    ),
}
