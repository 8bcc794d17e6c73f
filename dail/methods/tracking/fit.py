"""A domain's tracker: play, fit, rehearse the expert's motion, fit again, and try it out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from dail.core.episodes import Episode, hold_out
from dail.core.seeding import stream
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.methods.tracking.controller import Tracker
from dail.methods.tracking.rehearsal import Rehearsal
from dail.methods.tracking.tours import at_clock, workspace_tours
from dail.methods.workspace import Rng, Workspace, collect_short, short_horizon
from dail.policies.behaviours import Play
from dail.policies.store import load_controller, save_controller
from dail.sampling.sampler import Sampler
from dail.scenarios.domains import Domain

if TYPE_CHECKING:
    from dail.methods.tracking.trainer import TrackerTrainer

_REHEARSAL, _TRIAL = 0.35, 0.1  # shares of the learner's budget; the rest is play
# A skill should fit into an episode this many times, since some scenes take longer. Much more, and
# a script that waits a fixed while for its fingers sets off before they grip.
_TIME_MARGIN = 1.7
# Times the updates, which halves the tracking error over so many poses. With no rehearsal to
# correct its model, a tracker would spend them on exploiting that model's mistakes.
_WHOLE_WORKSPACE = 3


def tracker(work: Workspace, domain: Domain) -> tuple[Tracker, dict[str, Any]]:
    """The tracker, and how well it did on data that it was not trained on."""
    # Its NumPy form is stored too, so that reusing an alignment need not start TensorFlow.
    weights, exported = work.path(domain, "tracking"), work.path(domain, "tracker")
    if not (weights.exists() and exported.exists()):
        save_controller(exported, domain.spec, _trained(work, domain))  # type: ignore[arg-type]
    return load_controller(exported)[1], load_arrays(weights)[1]  # type: ignore[return-value]


def _trained(work: Workspace, domain: Domain) -> Tracker:
    nets = work.compgraph.graph[domain.name]["tracking"]

    def fit(rng: Rng) -> dict[str, Any]:
        from dail.methods.tracking.trainer import TrackerTrainer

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
    if isinstance(study, str) or not work.covers_workspace:
        paths = work.expert_paths
    else:
        paths = [work.expert.layout.effector(each.states) for each in work.examples]
        paths += workspace_tours(study, paths[0][0], stream(work.settings.seed, "tours"))
    clock = 1.0 if domain is work.expert or isinstance(study, str) else learner_clock(work)
    return at_clock(paths, clock) if clock > 1 else paths


def learner_clock(work: Workspace) -> float:
    """Expert steps to one learner step: 1, unless the learner is too slow or short of time."""
    study, learner = work.study, work.learner
    if isinstance(study, str) or learner is work.expert:
        return 1.0
    possible = fast_step(effector_paths(learner.layout, learner_play(work))) / study.stride
    needed = 0 if learner.recipe is None else _TIME_MARGIN * study.duration / learner.spec.horizon
    return float(np.clip(min(max(needed, 1), possible), 0.02, None))


def learner_play(work: Workspace) -> list[Episode]:
    """The learner's random episodes: what rehearsal and the trial leave of its budget."""
    if work.learner is work.expert:
        return work.expert_play
    if not work.learner.layout.has_effector:  # in the proxy task, whose model it is for
        play, sampler = Play(work.learner.spec.action_dim), work.learner.proxy_sampler
        return work.episodes(
            work.learner,
            "play",
            lambda rng: collect_short(sampler or work.learner.live, play, work.learner_budget, rng),
        )
    rehearsed = sum(int(share * work.learner_budget) for share in (_REHEARSAL, _TRIAL))
    return work.play(work.learner, work.learner_budget - rehearsed)


def learner_motion(work: Workspace) -> list[Episode]:
    """Every episode that the learner's tracker needed."""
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
    learner, layout = work.learner, work.learner.layout
    lags_path = work.path(learner, "trial-lags")
    trainer.updates *= _WHOLE_WORKSPACE if work.covers_workspace else 1

    def rehearse(
        sampler: Sampler, share: float, noise: float, rng: Rng
    ) -> tuple[list[Episode], Rehearsal]:
        behaviour = Rehearsal(
            trainer.nets.export(layout),
            trainer.paths,
            layout.position_dim,
            trainer.expert_stride,
            short_horizon(learner.live),
            noise,
        )
        steps = int(share * work.learner_budget)
        return collect_short(sampler, behaviour, steps, rng), behaviour

    def try_out(rng: Rng) -> list[Episode]:
        episodes, behaviour = rehearse(learner.live.here(), _TRIAL, 0.0, rng)  # it notes its lags
        save_arrays(lags_path, {"lags": np.concatenate(behaviour.lags)})
        return episodes

    play = learner_play(work)
    trainer.fit(play, rng)
    rehearsal = work.episodes(
        learner, "rehearsal", lambda rng: rehearse(learner.live, _REHEARSAL, 0.15, rng)[0]
    )
    trainer.fit([*play, *rehearsal], rng)
    trial = work.episodes(learner, "trial", try_out)
    lags = load_arrays(lags_path)[0]["lags"]
    lag = np.median(lags) if work.covers_workspace else lags.mean()  # tours run into the scenery
    return {"model_error": trainer.model_error(trial), "tracking_error": float(lag)}
