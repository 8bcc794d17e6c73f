"""Transfer methods: two domains' data in, a controller out.

A method is a module with `fit(work: Workspace) -> Fitted` and a line in `METHODS`.
"""

from typing import Any, NamedTuple

from dail.policies.network import Controller


class Fitted(NamedTuple):
    controller: Controller
    diagnosis: dict[str, Any]  # measured without the learner's target task


class Method(NamedTuple):
    module: str
    needs_proxy_episodes: bool


# In order of preference: the first that ran is the chosen one.
METHODS = {
    "shadow": Method("dail.methods.shadow", needs_proxy_episodes=False),
    "anchored": Method("dail.methods.anchored", needs_proxy_episodes=True),
    "gama": Method("dail.methods.gama", needs_proxy_episodes=True),
}
