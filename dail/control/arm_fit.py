"""A domain's tracker: play, fit, rehearse the expert's motion, fit again, and try it out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dail.control.chain.identify import Arm, identify, may_be_chain
from dail.control.gait.fit import gait_motion, gait_play, walker
from dail.control.learned.controller import Tracker
from dail.control.learned.practice import REHEARSAL, TRIAL, Practice
from dail.control.learned.tours import at_clock, at_own_pace, with_turns, workspace_tours
from dail.controllers.behaviours import Play
from dail.controllers.storage import save_controller
from dail.core.episodes import Episode, count_steps, hold_out
from dail.core.seeding import stream
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.experience.workspace import Rng, Workspace, collect_short
from dail.policies.store import load_controller
from dail.scenarios.domains import Domain

if TYPE_CHECKING:
    from dail.control.learned.trainer import TrackerTrainer

_PLAY_BEFORE_ROUNDS = 0.3  # of the learner's budget
# A skill should fit into an episode this many times, since some scenes take longer. Much more, and
# a script that waits a fixed while for its fingers sets off before they grip.
_TIME_MARGIN = 1.7
# Times the updates, which halves the tracking error over so many poses. With no rehearsal to
# correct its model, a tracker would spend them on exploiting that model's mistakes.
_WHOLE_WORKSPACE = 3
_FIRST_PLAY = 1600  # steps, from which an arm is identified


def tracker(work: Workspace, domain: Domain) -> tuple[Tracker, dict[str, Any]]:
    """The tracker, and how well it did on data that it was not trained on."""
    # Its NumPy form is stored too, so that reusing an alignment need not start TensorFlow.
    weights, exported = work.path(domain, "tracking"), work.path(domain, "tracker")
    with work.making(exported):
        if not (weights.exists() and exported.exists()):
            save_controller(exported, domain.spec, _trained(work, domain))  # type: ignore[arg-type]
    return load_controller(exported)[1], load_arrays(weights)[1]  # type: ignore[return-value]


def identified(work: Workspace, domain: Domain) -> Arm | None:
    """The domain's arm, if its first play shows a chain under servos. It then needs no more."""
    if domain.name not in work.arms:
        work.arms[domain.name] = None
        if _tries_chain(work, domain):
            steps = min(_FIRST_PLAY, _most_play(work))
            play = work.expert_play if domain is work.expert else work.play(domain, steps)
            work.arms[domain.name] = identify(domain.layout, play, work.settings.tracker.history)
    return work.arms[domain.name]


def _tries_chain(work: Workspace, domain: Domain) -> bool:
    """Always for a hand that turns. One that stays upright keeps any network that it has."""
    if not may_be_chain(domain.layout) or domain.layout.rotation(0):
        return may_be_chain(domain.layout)
    if (weights := work.path(domain, "tracking")).exists():
        return load_arrays(weights)[1].get("tracker") == "chain"
    if work.path(domain, "episodes-rehearsal").exists():
        return not work.episodes(domain, "rehearsal", lambda _: [])
    return _knows_paths(work)  # tours meet the joints' limits, which only a network learns


def _tried(work: Workspace, domain: Domain, arm: Arm) -> Tracker:
    """The arm's tracker, with its notes stored as a trained one's are."""
    paths, size = _paths(work, domain), domain.layout.position_dim
    follower = arm.tracker(fast_step([path[:, :size] for path in paths]))
    fresh, lag = arm.play, None
    if domain is not work.expert and not domain.recordings:
        steps = min(_FIRST_PLAY // 4, int(TRIAL * work.learner_budget))
        fresh, lags = Practice(work, paths).trial(follower, steps)
        work.episodes(domain, "rehearsal", lambda _: [])
        lag = float(np.median(lags))
    notes = {"model_error": float(arm.usual_miss(fresh)[0]), "tracking_error": lag}
    save_arrays(work.path(domain, "tracking"), arm.arrays(), notes | {"tracker": "chain"})
    return follower


def _trained(work: Workspace, domain: Domain) -> Tracker:
    if domain.layout.base and domain is not work.expert:
        return walker(work)  # type: ignore[return-value]
    if arm := identified(work, domain):
        return _tried(work, domain, arm)
    nets = work.compgraph.graph[domain.name]["tracking"]

    def fit(rng: Rng) -> dict[str, Any]:
        from dail.control.learned.trainer import TrackerTrainer

        paths = _paths(work, domain)
        trainer = TrackerTrainer(nets, domain.layout, paths, work.settings, work.covers_workspace)
        if domain is work.expert:
            trainer.fit([*work.expert_play, *work.demonstrations], rng)
            return {}
        if domain.recordings:
            return _fit_offline(trainer, domain.recordings, rng)
        return _fit_with_rehearsal(work, trainer, rng)

    work.fitted(domain, "tracking", nets, fit)
    return nets.export(domain.layout)


def _paths(work: Workspace, domain: Domain) -> list[np.ndarray]:
    """What the domain's effector must be able to follow. All of it comes from the expert's side."""
    study = work.study
    if work.has_few_demonstrations and domain is not work.expert:
        size, rng = domain.layout.position_dim, stream(work.settings.seed, "tours")
        stride = fast_step(effector_paths(domain.layout, learner_play(work)))
        return at_own_pace(work.expert_paths, size, stride, domain.spec.horizon, rng)
    if isinstance(study, str) or not work.covers_workspace:
        paths = work.expert_paths
    else:
        layout, rng = work.expert.layout, stream(work.settings.seed, "tours")
        paths, size = [layout.pose(each.states) for each in work.examples], layout.effector.size
        if identified(work, domain):  # it knows the poses that it has not been in
            return paths
        tours, rotations = (
            workspace_tours(study, paths[0][0, :size], rng),
            np.vstack(paths)[:, size:],
        )
        paths += (
            [with_turns(each, rotations, rng) for each in tours] if layout.turns_hand else tours
        )
    clock = 1.0 if domain is work.expert or isinstance(study, str) else learner_clock(work)
    return at_clock(paths, clock) if clock > 1 else paths


def learner_clock(work: Workspace) -> float:
    """Expert steps to one learner step: 1, unless the learner is too slow or short of time."""
    study, learner = work.study, work.learner
    if isinstance(study, str) or learner is work.expert:
        return 1.0
    possible = fast_step(effector_paths(learner.layout, learner_play(work))) / study.stride
    needed = 0 if learner.recipe is None else _TIME_MARGIN * study.duration / learner.spec.horizon
    slowest = 1.0 if study.wrist else 0.02  # a hand that turns is slowed step by step
    return float(np.clip(min(max(needed, 1), possible), slowest, None))


def learner_play(work: Workspace) -> list[Episode]:
    """The learner's random episodes, which come before any rehearsal."""
    if work.learner is work.expert:
        return work.expert_play
    if work.learner.layout.walks:
        return gait_play(work)
    if not work.learner.layout.has_effector:  # in the proxy task, whose model it is for
        play, sampler = Play(work.learner.spec.action_dim), work.learner.proxy_sampler
        return work.episodes(
            work.learner,
            "play",
            lambda rng: collect_short(sampler or work.learner.live, play, work.learner_budget, rng),
        )
    learner, steps = work.learner, _most_play(work)
    if _knows_paths(work):
        steps = int(_PLAY_BEFORE_ROUNDS * work.learner_budget)
    is_identified, first = identified(work, learner), work.play(learner, steps)
    play, steps = Play(learner.spec.action_dim), steps - count_steps(first)
    has_ended = work.path(learner, "episodes-rehearsal").exists() or learner.recordings
    if not work.path(learner, "episodes-more-play").exists() and (
        is_identified or has_ended or steps <= 0
    ):
        return first
    return first + work.episodes(
        learner, "more-play", lambda rng: collect_short(learner.live, play, steps, rng)
    )


def _most_play(work: Workspace) -> int:
    rehearsed = sum(int(share * work.learner_budget) for share in (REHEARSAL, TRIAL))
    return work.learner_budget - rehearsed


def learner_motion(work: Workspace) -> list[Episode]:
    """Every episode that the learner's tracker needed."""
    if work.learner.layout.walks and work.learner is not work.expert:
        return gait_motion(work)
    if not work.learner.layout.has_effector:
        return learner_play(work)
    tracker(work, work.learner)
    if work.learner.recordings:
        return work.learner.recordings
    if work.learner is work.expert:
        return work.expert_play
    stored = [work.episodes(work.learner, name, lambda _: []) for name in ("rehearsal", "trial")]
    return [*learner_play(work), *stored[0], *stored[1]]


def _fit_offline(trainer: "TrackerTrainer", episodes: list[Episode], rng: Rng) -> dict[str, Any]:
    fitting, held_out = hold_out(episodes)
    trainer.fit(fitting, rng)
    trainer.fit(fitting, rng)
    return {"model_error": trainer.model_error(held_out), "tracking_error": None}


def _fit_with_rehearsal(work: Workspace, trainer: "TrackerTrainer", rng: Rng) -> dict[str, Any]:
    """Play alone rarely visits the poses that the task needs; rehearsal does."""
    trainer.updates *= _WHOLE_WORKSPACE if work.covers_workspace else 1
    practice, play = Practice(work, trainer.paths), learner_play(work)
    in_rounds = _knows_paths(work) and not work.path(work.learner, "episodes-rehearsal").exists()
    return (practice.in_rounds if in_rounds else practice.at_once)(trainer, play, rng)


def _knows_paths(work: Workspace) -> bool:
    """If not, following today's paths well is no sign that the learner has practised enough."""
    return not (work.covers_workspace or work.has_few_demonstrations)
