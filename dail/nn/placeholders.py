"""The input signatures of the compiled steps, per domain."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from dail.core.errors import InputError, unknown
from dail.core.folders import GROUPS, group_of
from dail.core.specs import Spec
from dail.nn.block import Step
from dail.nn.groups import SaveGroup

DOMAINS = ("expert", "learner")
TYPES = ("goal", "no_goal")

Shapes = Mapping[str, Any]  # one domain: state_dim, action_dim, type, and optional keys
Placeholders = dict[str, tf.TensorSpec]


def shapes_of(spec: Spec) -> dict[str, Any]:
    """A domain's entry of `env`. Both goals count in `goal_dim`: no map changes either."""
    return {
        "type": "goal" if spec.goal_dim else "no_goal",
        "state_dim": spec.state_dim,
        "action_dim": spec.action_dim,
        "goal_dim": 2 * spec.goal_dim,
        "achieved_dim": spec.goal_dim,
        "horizon": spec.horizon,
        "choices": spec.choices,
        "observation_shape": spec.observation_shape,
    }


def check_domains(env: Mapping[str, Shapes]) -> None:
    """Refuse an `env` whose domains, types or sizes no graph can be built for."""
    if not env:
        raise InputError(f"env has no domain; valid: {', '.join(DOMAINS)}")
    for domain, shapes in env.items():
        if domain not in DOMAINS:
            raise unknown("domain", domain, DOMAINS)
        if shapes.get("type") not in TYPES:
            raise unknown(f"{domain} type", shapes.get("type"), TYPES)
        for key in ("state_dim", "action_dim"):
            if not shapes.get(key, 0) > 0:
                raise InputError(f"the {domain}'s {key} must be given, and be at least 1")
        if shapes["type"] == "no_goal" and shapes.get("goal_dim"):
            raise InputError(f"the {domain}'s type is no_goal, so its goal_dim must be 0")
        if not 0 <= shapes.get("goal_dim", 0) < shapes["state_dim"]:
            raise InputError(f"the {domain}'s goal_dim must be less than its state_dim")


def get_ddpg_ph(env: Mapping[str, Shapes]) -> dict[str, Placeholders]:
    """`ph[domain][key]`, a `tf.TensorSpec` named `{domain}_{key}_ph`."""
    check_domains(env)
    return {domain: _placeholders(domain, shapes) for domain, shapes in env.items()}


def _placeholders(domain: str, shapes: Shapes) -> Placeholders:
    layout: dict[str, list[int | None]] = {
        **{key: [None, shapes["state_dim"]] for key in ("state", "next_state")},
        **{key: [None, shapes["action_dim"]] for key in ("action", "raw_action", "action_tv")},
        **{key: [None] for key in ("reward", "disc_reward", "is_not_terminal")},
        **{key: [] for key in ("is_training", "train_disc", "gen_weight")},
    }
    return {
        key: tf.TensorSpec(
            shape, tf.bool if key == "is_training" else tf.float32, f"{domain}_{key}_ph"
        )
        for key, shape in layout.items()
    }


def feed(ph: Placeholders, **values: Any) -> dict[str, Any]:
    """`values` under the names of their placeholders."""
    return {ph[key].name: value for key, value in values.items()}


class CompGraph(NamedTuple):
    """Input signatures, modules and compiled steps, each by domain and name; save groups."""

    ph: dict[str, Placeholders]
    graph: dict[str, dict[str, Any]]
    targets: dict[str, dict[str, Step]]
    expert_save_vars: list[tf.Variable]
    learner_save_vars: list[tf.Variable]  # the learner's group and the alignment's

    @property
    def groups(self) -> dict[str, SaveGroup]:
        """The "expert", "learner" and "alignment" save groups, which share no variable."""
        modules: dict[str, dict[str, tf.Module]] = {name: {} for name in GROUPS}
        for domain, parts in self.graph.items():
            for part, module in parts.items():
                modules[group_of(domain, part)][part] = module
        return {name: SaveGroup(name, each) for name, each in modules.items()}
