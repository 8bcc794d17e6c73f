"""The proxy task's policies and episodes, in both domains."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from dail.control.arm_fit import learner_play, tracker
from dail.control.chain.controller import ChainTracker
from dail.control.chain.identify import chain_readers
from dail.control.learned.controller import Reaching
from dail.controllers.actor import Actor
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.core.episodes import Episode, transitions
from dail.envs.rewards import GoalReward
from dail.evaluation.scores import probe
from dail.experience.workspace import Rng, Workspace
from dail.rl.ddpg.agent import DDPGAgent
from dail.rl.ddpg.cloning import fit_clone
from dail.rl.loop import train
from dail.robots.proxy import ReachBatch, reach_states
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain

_NOISE = 0.1
_EPISODE_STEPS = 25  # reaching is over by then; the rest would be standing still


def proxy_actor(work: Workspace, domain: Domain) -> tuple[Actor, int]:
    """The domain's memoryless proxy policy, and the steps that DDPG took for it."""
    nets, settings = work.compgraph.graph[domain.name]["policy"], work.settings

    def fit(rng: Rng) -> int:
        if settings.proxy_policy == "ddpg":
            return _train_ddpg(work, domain)
        data = transitions(proxy_episodes(work, domain))
        fit_clone(work.compgraph, domain.name, data, settings.clone, rng)
        return 0

    steps = work.fitted(domain, "policy", nets, fit)
    return nets.export(), steps


def proxy_episodes(work: Workspace, domain: Domain) -> list[Episode]:
    """Episodes of the domain's proxy policy, with goals in the expert's frame."""

    def collect(rng: Rng) -> list[Episode]:
        behaviour = Acting(_proxy_policy(work, domain), _NOISE)
        sampler, steps = _sampler(work, domain), work.proxy_steps
        return _shared(domain, sampler.steps(behaviour, steps, rng, horizon=_EPISODE_STEPS))

    return work.episodes(domain, "proxy", collect)


def play_as_proxy(work: Workspace, domain: Domain) -> list[Episode]:
    """The domain's play in the proxy task's columns, for fitting its dynamics."""
    layout, episodes = domain.layout, []
    if not layout.has_effector:
        return _shared(domain, learner_play(work))
    for episode in work.expert_play if domain is work.expert else learner_play(work):
        anywhere = np.zeros((len(episode) + 1, layout.position_dim))
        states = reach_states(episode.states, layout.spec, layout.effector_columns, anywhere)
        episodes.append(replace(episode, states=states))
    return _shared(domain, episodes)


def _shared(domain: Domain, episodes: list[Episode]) -> list[Episode]:
    shared = domain.proxy_layout.shared
    return [replace(episode, states=shared(episode.states)) for episode in episodes]


def _proxy_policy(work: Workspace, domain: Domain) -> Controller:
    if work.settings.proxy_policy == "ddpg":
        return proxy_actor(work, domain)[0]
    layout, follower = domain.proxy_layout, tracker(work, domain)[0]
    if isinstance(follower, ChainTracker):
        return Reaching(replace(follower, **chain_readers(layout)), layout.goal)
    return Reaching(replace(follower, robot=layout.robot), layout.goal)


def _sampler(work: Workspace, domain: Domain) -> Sampler:
    """The `proxy` environment, or reaching for places where the expert's effector has been."""
    if domain.proxy_sampler:
        return domain.proxy_sampler
    layout = domain.layout
    change = layout.frame_change(layout.position_dim)
    places = np.concatenate(work.expert_paths)[:, : layout.position_dim]
    points = (places - change.offset) @ np.linalg.inv(change.matrix)
    return domain.live.wrapped(partial(ReachBatch, effector=layout.effector_columns, points=points))


def _train_ddpg(work: Workspace, domain: Domain) -> int:
    sampler, settings = _sampler(work, domain), work.settings
    example, steps = probe(sampler), settings.data.proxy_training
    reward = None
    if domain.layout.has_effector or example.states[:, sampler.spec.achieved].any():
        reward = GoalReward(sampler.batch.env, sampler.name, sampler.spec, example)
    else:  # with no achieved goal to relabel by, the environment's own rewards must do
        dense = settings.ddpg.model_copy(update={"relabel": 0})
        settings = settings.model_copy(update={"ddpg": dense})
    agent = DDPGAgent(work.compgraph, domain.name, sampler, settings, steps, example, reward)
    folder = work.folder / "proxy-training" / domain.name
    progress = train(agent, sampler, folder, settings, steps, 0.98, time.monotonic())
    return len(example) + progress.steps + progress.validation_steps
