"""`gama`: the published method. `align` serves every method with memoryless maps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dail.core.episodes import Transitions, hold_out, transitions
from dail.core.storage import load_arrays, save_arrays
from dail.experience.workspace import Rng, Workspace
from dail.maps.alignment.graph import Alignment
from dail.maps.alignment.passing import Passing, find_passing
from dail.maps.alignment.trainer import MapTrainer, Start, measure_alignment
from dail.maps.gama.controller import Mapped
from dail.maps.gama.proxy import play_as_proxy, proxy_actor, proxy_episodes
from dail.method_table import Fitted
from dail.nn.fitting import fit_dynamics, fit_regressor
from dail.nn.regressor import Regressor
from dail.scenarios.domains import Domain

# The earlier stages that an alignment reads: a domain, a module's name, and what fits it.
Needs = Sequence[tuple[Domain, str, Callable[[Workspace, Domain], object]]]


def fit(work: Workspace) -> Fitted:
    """Train the maps with the paper's cloning and adversarial losses, and the dynamics loss."""
    return align(work, "gama", work.settings.maps.gama_adversarial)


def align(work: Workspace, name: str, gen_weight: float, also_needs: Needs = ()) -> Fitted:
    """Train or restore the alignment called `name`, and put the expert's policy between its maps.

    `gen_weight` weighs fooling the discriminator. `also_needs` are stages to fit first.
    """
    nets: Alignment = work.transfer_graph.graph["learner"][name]
    passing = _passing(work, nets)

    def fit_maps(rng: Rng) -> dict[str, Any]:
        trainer, held_out = _trainer(work, name, gen_weight, also_needs)
        starts = trainer.fit(rng, _tried(work))
        return measure_alignment(work.transfer_graph, name, *held_out) | {"restart_losses": starts}

    diagnosis = work.fitted(work.learner, name, nets, fit_maps)
    mapped = Mapped(
        work.expert_policy,
        nets.state_map.export(),
        nets.action_map.export(),
        work.learner.layout.shared,
        nets.size,
        nets.action_map_sees_observation,
        passing.rewrite if "restart_losses" in diagnosis else None,  # not in the first release
        readout(work, work.expert).net.export() if _must_estimate_achieved_goal(work) else None,
    )
    return Fitted(mapped, diagnosis)


def try_start(work: Workspace, index: int) -> None:
    """One of gama's starts, just as `fit` would make it, left where `fit` finds it."""
    trainer = _trainer(work, "gama", work.settings.maps.gama_adversarial)[0]
    rng = work.fitting_stream(work.learner, "gama")
    for _ in range(index):
        trainer.skip_start(rng)
    loss, variables, last = trainer.try_start(rng)
    save_arrays(work.scratch / f"{index}.start", variables, [loss, last])  # type: ignore[operator]


def _tried(work: Workspace) -> dict[int, Start]:
    files = work.scratch.glob("[0-9]*.start") if work.scratch else ()
    found = {int(file.stem): load_arrays(file) for file in files}
    return {index: Start(loss, arrays, last) for index, (arrays, (loss, last)) in found.items()}


def _trainer(
    work: Workspace, name: str, gen_weight: float, also_needs: Needs = ()
) -> tuple[MapTrainer, tuple[Transitions, Transitions]]:
    """With the earlier stages restored; and the held-out transitions. A process makes it once."""
    if name not in work.trainers:
        compgraph = work.transfer_graph
        needs: Needs = (
            (work.expert, "policy", proxy_actor),
            (work.learner, "dynamics", dynamics),
            (work.expert, "readout", readout),
            (work.expert, "dynamics", dynamics),
        )
        for domain, part, stage in (*needs, *also_needs):
            stage(work, domain)
            compgraph.groups[domain.name].restore(work.folder, part)
        splits = [hold_out(proxy_episodes(work, each)) for each in (work.expert, work.learner)]
        (expert, expert_check), (learner, learner_check) = (map(transitions, s) for s in splits)
        nets, check = compgraph.graph["learner"][name], (expert_check, learner_check)
        nets.rewrite, unread = _passing(work, nets)
        restarted = None if nets.knows_effector else check  # the anchor leaves no wrong turn
        trainer = MapTrainer(compgraph, name, expert, learner, gen_weight, unread, restarted)
        work.trainers[name] = trainer, check
    return work.trainers[name]


def _passing(work: Workspace, nets: Alignment) -> Passing:
    return find_passing(
        work.expert.layout,
        [*work.expert_play, *work.demonstrations],
        work.learner.layout,
        play_as_proxy(work, work.learner),
        with_effector=nets.knows_effector,
    )


def _must_estimate_achieved_goal(work: Workspace) -> bool:
    """Whether the target task's achieved goal is an effector that the learner does not observe."""
    expert, states = work.expert.layout.in_own_frame(), work.demonstrations[0].states
    achieved, effector = expert.achieved(states), states[:, expert.effector_columns]
    return not work.learner.layout.has_effector and np.array_equal(achieved, effector)


def dynamics(work: Workspace, domain: Domain) -> None:
    """Fit the domain's model on its play and its proxy episodes."""

    def fit_model(rng: Rng) -> None:
        data = transitions(play_as_proxy(work, domain) + hold_out(proxy_episodes(work, domain))[0])
        fit_dynamics(work.compgraph, domain.name, data, work.settings.model, rng)

    work.fitted(domain, "dynamics", work.compgraph.graph[domain.name]["dynamics"], fit_model)


def readout(work: Workspace, domain: Domain) -> Regressor:
    """Where the effector is, from an observation that may hold only joint angles."""
    model, spec = work.compgraph.graph[domain.name]["readout"], domain.proxy_layout.spec

    def fit_model(rng: Rng) -> None:
        state = transitions(play_as_proxy(work, domain) + proxy_episodes(work, domain)).state
        observation, effector = state[:, : spec.observation_dim], state[:, spec.achieved]
        fit_regressor(model, observation, effector, work.settings.model, rng)

    work.fitted(domain, "readout", model, fit_model)
    return model
