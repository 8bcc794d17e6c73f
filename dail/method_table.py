"""Transfer methods: two domains' data in, a controller out.

A method is a folder with a `fit(work: Workspace) -> Fitted`, and a line in `METHODS`. The plan and
the computation graph ask that line what the method requires, and know no method by name.
"""

import importlib
from typing import Any, NamedTuple

from dail.controllers.interface import Controller


class Fitted(NamedTuple):
    """A method's controller, and figures measured without the learner's target task.

    It is `exact` if the expert acts on the real scene, and on nothing that a model has guessed.
    """

    controller: Controller
    diagnosis: dict[str, Any]
    exact: bool = False


class Method(NamedTuple):
    """What a method is made of, and what it requires.

    `module` has its `fit`. `networks` names a function, as `module:name`, that adds its networks
    and their steps to a `CompGraph`. A method with `steps_setting` runs only if that setting
    gives it learner steps of its own, after the method that it `starts_from`. One that
    `asks_expert` has an `obstacle(work)` in its module, which looks at the expert's own episodes.
    One that `follows` moves the learner by its tracker alone, so it can drive any robot: it is
    tried on the expert's own, and the `ik` baseline can take its tracker's place. One that
    works `from_demonstrations` needs no policy, and unless it is asked for runs only on recordings.
    One for the `same_body` needs equal observations and no tracker, counts its own learner steps,
    and unless it is asked for runs only where neither domain has an effector. Where the domains
    name a `velocity`, the methods that need one take its place. `stages` names a function that
    gives what its `fit` begins with, by name, for spare cores to make side by side.
    """

    module: str
    needs_proxy_episodes: bool
    networks: str | None = None
    starts_from: str | None = None
    steps_setting: str | None = None
    asks_expert: bool = False
    follows: bool = False
    needs_effector: bool = True  # of the learner
    from_demonstrations: bool = False
    same_body: bool = False
    needs_velocity: bool = False
    stages: str | None = None

    def obstacle(self, work: Any) -> str | None:
        """Why the expert of a `Workspace` does not suit the method; None if it does."""
        return importlib.import_module(self.module).obstacle(work) if self.asks_expert else None

    def fit(self, work: Any) -> Fitted:
        """Train on a `Workspace`, or restore what its folder holds."""
        if self.networks or self.starts_from:
            from dail.core.startup import start_tensorflow  # acting must not import it

            start_tensorflow()
        return importlib.import_module(self.module).fit(work)


ENOUGH_TO_CLONE = 100  # episodes; with fewer, a method that needs no policy is chosen

# In order of preference, where a trial on the expert's own robot does not decide.
METHODS = {
    "shadow": Method(
        "dail.references.shadow.method",
        needs_proxy_episodes=False,
        networks="dail.references.shadow.graph:add_networks",
        follows=True,
    ),
    "direct": Method(
        "dail.references.direct.method", needs_proxy_episodes=False, asks_expert=True, follows=True
    ),
    "replay": Method(
        "dail.references.replay.method",
        needs_proxy_episodes=False,
        asks_expert=True,
        follows=True,
        from_demonstrations=True,
    ),
    "anchored": Method(
        "dail.maps.gama.anchored",
        needs_proxy_episodes=True,
        networks="dail.maps.alignment.networks:add_networks",
        stages="dail.maps.gama.stages:before_maps",
    ),
    "gama": Method(
        "dail.maps.gama.method",
        needs_effector=False,
        needs_proxy_episodes=True,
        networks="dail.maps.alignment.networks:add_networks",
        stages="dail.maps.gama.stages:before_gama",
    ),
    "grounded": Method(
        "dail.maps.grounded.method",
        needs_proxy_episodes=False,
        needs_effector=False,
        same_body=True,
    ),
    "pace": Method(
        "dail.references.pace.method",
        needs_proxy_episodes=False,
        needs_effector=False,
        needs_velocity=True,
    ),
}
# Stages that improve on a method's policy. Each adds a row to the table, and is never chosen.
REFINEMENTS = {
    "finetuned": Method(
        "dail.maps.gama.finetune",
        needs_proxy_episodes=True,
        starts_from="anchored",
        steps_setting="finetune_steps",
    ),
}
