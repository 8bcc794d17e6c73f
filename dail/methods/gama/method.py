"""`gama`: the published method. `align` serves every method with memoryless maps."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dail.core.episodes import hold_out, transitions
from dail.methods import Fitted
from dail.methods.gama.controller import Mapped
from dail.methods.gama.graph import Alignment
from dail.methods.gama.passing import find_passing
from dail.methods.gama.proxy import play_as_proxy, proxy_actor, proxy_episodes
from dail.methods.gama.trainer import fit_alignment, measure_alignment
from dail.methods.workspace import Rng, Workspace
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
    compgraph = work.transfer_graph
    nets: Alignment = compgraph.graph["learner"][name]
    needs: Needs = (
        (work.expert, "policy", proxy_actor),
        (work.learner, "dynamics", dynamics),
        (work.expert, "readout", readout),
        (work.expert, "dynamics", dynamics),
    )
    passing = find_passing(
        work.expert.layout,
        [*work.expert_play, *work.demonstrations],
        work.learner.layout,
        play_as_proxy(work, work.learner),
        with_effector=nets.knows_effector,
    )

    def fit_maps(rng: Rng) -> dict[str, Any]:
        for domain, part, stage in (*needs, *also_needs):
            stage(work, domain)
            compgraph.groups[domain.name].restore(work.folder, part)
        splits = [hold_out(proxy_episodes(work, each)) for each in (work.expert, work.learner)]
        (expert, expert_check), (learner, learner_check) = (map(transitions, s) for s in splits)
        nets.rewrite, check = passing.rewrite, (expert_check, learner_check)
        restarted = None if nets.knows_effector else check  # the anchor leaves no wrong turn
        starts = fit_alignment(
            compgraph, name, expert, learner, gen_weight, rng, passing.unread, restarted
        )
        return measure_alignment(compgraph, name, *check) | {"restart_losses": starts}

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
