"""The computation graph: both domains' networks, their compiled steps, and two save groups."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from dail.config import Settings, TrainSettings, validate
from dail.graphs.ddpg_with_goal import ActorCritic, ddpg_steps
from dail.graphs.placeholders import Placeholders, Shapes, get_ddpg_ph
from dail.nn.block import Step
from dail.seeding import stream


class CompGraph(NamedTuple):
    ph: dict[str, Placeholders]
    graph: dict[str, dict[str, Any]]
    targets: dict[str, dict[str, Step]]
    expert_save_vars: list[tf.Variable]
    learner_save_vars: list[tf.Variable]


def build_compgraph(
    params: TrainSettings | Mapping[str, Any],
    env: Mapping[str, Shapes],
    algo: str = "ddpg",
    is_transfer: bool = False,
) -> CompGraph:
    settings = validate(Settings, params)
    ph = get_ddpg_ph(env)
    graph, targets = {}, {}
    for domain, shapes in env.items():
        nets = ActorCritic(shapes, settings, stream(settings.seed, domain, "policy"))
        graph[domain] = {"policy": nets}
        targets[domain] = ddpg_steps(nets, ph[domain])
    return CompGraph(ph, graph, targets, list(graph["expert"]["policy"].variables), [])
