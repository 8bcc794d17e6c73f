"""The computation graph: both domains' networks, their compiled steps, and two save groups.

`graph[domain]` maps names to modules:

| name | what | when |
|---|---|---|
| policy | actor, critic and their targets; or PPO's policy and value | always |
| dynamics | a model of the domain | always |
| tracking | the robot's model and its tracker | with a `layout` in the domain's entry of `env` |
| models | `shadow`'s models of the expert | the same, expert |
| readout | the effector, read from an observation | the same, expert |
| gama | state map, action map, discriminator | `is_transfer`, learner |
| anchored | the same for `anchored` | `is_transfer` with both layouts, learner |
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from dail.config import Settings, TrainSettings, validate
from dail.errors import InputError, unknown
from dail.graphs.anchored import AnchoredAlignment
from dail.graphs.bc import clone_step
from dail.graphs.ddpg_with_goal import ActorCritic, ddpg_steps
from dail.graphs.dynamics import Dynamics, Regressor, dynamics_steps
from dail.graphs.gama import Alignment, alignment_steps, observation_dim
from dail.graphs.placeholders import DOMAINS, Placeholders, Shapes, get_ddpg_ph
from dail.graphs.ppo import PolicyAndValue, ppo_steps
from dail.graphs.tracker import Tracking
from dail.graphs.virtual import ExpertModels
from dail.nn.block import Step
from dail.seeding import stream

__all__ = ["CompGraph", "build_compgraph", "get_ddpg_ph"]

ALGOS = {"ddpg": ActorCritic, "ppo": PolicyAndValue}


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
    """Build every network for `env`. With `is_transfer`, add the maps and freeze the expert."""
    if algo not in ALGOS:
        raise unknown("algo", algo, ALGOS)
    settings, ph = validate(Settings, params), get_ddpg_ph(env)
    if is_transfer:
        _check_transfer(env)
    graph: dict[str, dict[str, Any]] = {}
    targets: dict[str, dict[str, Step]] = {}
    for domain, shapes in env.items():
        frozen = is_transfer and domain == "expert"
        with tf.variable_creator_scope(_freeze if frozen else _keep):
            graph[domain] = _networks(domain, shapes, settings, algo)
        targets[domain] = dynamics_steps(graph[domain]["dynamics"], ph[domain], frozen=frozen)
        if not frozen:
            targets[domain] |= _policy_steps(graph[domain]["policy"], shapes, ph[domain], settings)
    if is_transfer:
        kinds: dict[str, type[Alignment]] = {"gama": Alignment}
        if all("layout" in shapes for shapes in env.values()):
            kinds["anchored"] = AnchoredAlignment
        for name, kind in kinds.items():
            nets = kind(env, settings.maps, stream(settings.seed, "learner", name))
            graph["learner"][name] = nets
            update, measure = alignment_steps(nets, graph, ph)
            targets["learner"] |= {name: update, f"{name}_error": measure}
    expert, learner = (
        [each for module in graph.get(domain, {}).values() for each in module.variables]
        for domain in DOMAINS
    )
    return CompGraph(ph, graph, targets, expert, learner)


def _networks(domain: str, shapes: Shapes, settings: Settings, algo: str) -> dict[str, tf.Module]:
    def rng(name: str) -> Any:
        return stream(settings.seed, domain, name)

    networks = {
        "policy": ALGOS[algo](shapes, settings, rng("policy")),
        "dynamics": Dynamics(shapes, settings.model, rng("dynamics")),
    }
    if layout := shapes.get("layout"):
        networks["tracking"] = Tracking(layout, settings, rng("tracking"))
        if domain == "expert":
            networks["models"] = ExpertModels(layout, settings.model, rng("models"))
            networks["readout"] = Regressor(
                observation_dim(shapes), layout.position_dim, settings.model, rng("readout")
            )
    return networks


def _policy_steps(
    nets: tf.Module, shapes: Shapes, ph: Placeholders, settings: Settings
) -> dict[str, Step]:
    if isinstance(nets, PolicyAndValue):
        return ppo_steps(nets, shapes)
    return ddpg_steps(nets, ph) | {"clone": clone_step(nets, ph, settings.clone.dropout)}


def _check_transfer(env: Mapping[str, Shapes]) -> None:
    if set(env) != set(DOMAINS):
        raise InputError(f"a transfer needs both domains in env: {', '.join(DOMAINS)}")
    sizes = [env[domain].get("goal_dim", 0) for domain in DOMAINS]
    if sizes[0] != sizes[1]:
        raise InputError(f"goals pass through the maps, so goal_dim must be equal, not {sizes}")


def _freeze(create: Callable, **options: Any) -> tf.Variable:
    return create(**options | {"trainable": False})


def _keep(create: Callable, **options: Any) -> tf.Variable:
    return create(**options)
