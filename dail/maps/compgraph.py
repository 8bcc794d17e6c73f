"""Builds the computation graph that `dail.compgraph` describes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import tensorflow as tf

from dail.config import Settings, TrainSettings
from dail.control.learned.graph import Tracking
from dail.core.errors import InputError, unknown
from dail.core.seeding import stream
from dail.core.settings import validate
from dail.maps.alignment.anchored import AnchoredAlignment
from dail.maps.alignment.graph import Alignment, alignment_steps, observation_dim
from dail.nn.block import Step
from dail.nn.dynamics import Dynamics, dynamics_steps
from dail.nn.mlp import frozen_if
from dail.nn.placeholders import DOMAINS, CompGraph, Placeholders, Shapes, get_ddpg_ph
from dail.nn.regressor import Regressor
from dail.references.shadow.graph import ExpertModels
from dail.rl.ddpg.cloning import clone_step
from dail.rl.ddpg.graph import ActorCritic, ddpg_steps
from dail.rl.ppo.graph import PolicyAndValue, ppo_steps

ALGOS = {"ddpg": ActorCritic, "ppo": PolicyAndValue}


def build_compgraph(
    params: TrainSettings | Mapping[str, Any],
    env: Mapping[str, Shapes],
    algo: str = "ddpg",
    is_transfer: bool = False,
    *,
    with_dynamics: bool = True,
) -> CompGraph:
    """Build every network for `env`, which maps "expert" and "learner" to their shapes.

    `params` is a `Settings`, or a mapping of overrides. `algo` is "ddpg" or "ppo". With
    `is_transfer`, the maps between the domains are added and the expert is frozen. Training
    a policy alone does without `with_dynamics`, whose models grow with the square of the state.
    """
    if algo not in ALGOS:
        raise unknown("algo", algo, ALGOS)
    settings = validate(Settings, params)
    ph = get_ddpg_ph(env)
    if is_transfer:
        _check_transfer(env)
    built = CompGraph(ph, {}, {}, [], [])
    for domain, shapes in env.items():
        frozen = is_transfer and domain == "expert"
        rng = partial(stream, settings.seed, domain)
        with frozen_if(frozen):
            nets = built.graph[domain] = {"policy": ALGOS[algo](shapes, settings, rng("policy"))}
            if with_dynamics:
                nets["dynamics"] = Dynamics(shapes, settings.model, rng("dynamics"))
            if "layout" in shapes:
                nets["tracking"] = Tracking(shapes["layout"], settings, rng("tracking"))
        built.targets[domain] = {}
        if with_dynamics:
            built.targets[domain] |= dynamics_steps(nets["dynamics"], ph[domain], frozen=frozen)
        if not frozen:
            built.targets[domain] |= _policy_steps(nets["policy"], shapes, ph[domain], settings)
    # A save group is stored by position, so the order of these modules is part of its format.
    if layout := env.get("expert", {}).get("layout"):
        rng = partial(stream, settings.seed, "expert")
        sizes = observation_dim(env["expert"]), layout.position.size
        with frozen_if(is_transfer):
            built.graph["expert"]["models"] = ExpertModels(layout, settings.model, rng("models"))
            built.graph["expert"]["readout"] = Regressor(*sizes, settings.model, rng("readout"))
    if is_transfer:
        _add_alignments(built, env, settings)
    for domain, group in zip(
        DOMAINS, (built.expert_save_vars, built.learner_save_vars), strict=True
    ):
        group += [v for module in built.graph.get(domain, {}).values() for v in module.variables]
    return built


def _add_alignments(built: CompGraph, env: Mapping[str, Shapes], settings: Settings) -> None:
    kinds: dict[str, type[Alignment]] = {"gama": Alignment}
    if all("layout" in shapes for shapes in env.values()):
        kinds["anchored"] = AnchoredAlignment
    for name, kind in kinds.items():
        nets = kind(env, settings.maps, stream(settings.seed, "learner", name))
        built.graph["learner"][name] = nets
        update, measure = alignment_steps(nets, built.graph, built.ph)
        built.targets["learner"] |= {name: update, f"{name}_error": measure}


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
