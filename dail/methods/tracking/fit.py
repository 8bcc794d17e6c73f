"""A domain's tracker: play, fit, rehearse the expert's motion, fit again, and try it out."""

from typing import Any

import numpy as np

from dail.core.episodes import Episode, hold_out
from dail.core.storage import load_arrays, save_arrays
from dail.methods.tracking.controller import Tracker
from dail.methods.tracking.rehearsal import Rehearsal
from dail.methods.tracking.trainer import TrackerTrainer
from dail.methods.workspace import Rng, Workspace, collect_short, short_horizon
from dail.scenarios.domains import Domain

_REHEARSAL, _TRIAL = 0.35, 0.1  # shares of the learner's budget; the rest is play


def tracker(work: Workspace, domain: Domain) -> tuple[Tracker, dict[str, Any]]:
    """The tracker, and how well it did on data that it was not trained on."""
    nets = work.compgraph.graph[domain.name]["tracking"]

    def fit(rng: Rng) -> dict[str, Any]:
        trainer = TrackerTrainer(nets, domain.layout, work.expert_paths, work.settings)
        if domain is work.expert:
            trainer.fit([*work.expert_play, *work.demonstrations], rng)
            return {}
        if domain.recordings:
            return _fit_offline(trainer, domain.recordings, rng)
        return _fit_with_rehearsal(work, trainer, rng)

    notes = work.fitted(domain, "tracking", nets, fit)
    return nets.export(domain.layout), notes


def learner_play(work: Workspace) -> list[Episode]:
    """The learner's random episodes: what rehearsal and the trial leave of its budget."""
    rehearsed = sum(int(share * work.learner_budget) for share in (_REHEARSAL, _TRIAL))
    return work.play(work.learner, work.learner_budget - rehearsed)


def learner_motion(work: Workspace) -> list[Episode]:
    """Every episode that the learner's tracker needed."""
    tracker(work, work.learner)
    if work.learner.recordings:
        return work.learner.recordings
    stored = [work.episodes(work.learner, name, lambda _: []) for name in ("rehearsal", "trial")]
    return [*learner_play(work), *stored[0], *stored[1]]


def _fit_offline(trainer: TrackerTrainer, episodes: list[Episode], rng: Rng) -> dict[str, Any]:
    fitting, held_out = hold_out(episodes)
    trainer.fit(fitting, rng)
    trainer.fit(fitting, rng)
    return {"model_error": trainer.model_error(held_out), "tracking_error": None}


def _fit_with_rehearsal(work: Workspace, trainer: TrackerTrainer, rng: Rng) -> dict[str, Any]:
    """Play alone rarely visits the poses that the task needs; rehearsal does."""
    learner, layout = work.learner, work.learner.layout
    lags_path = work.path(learner, "trial-lags")

    def rehearse(share: float, noise: float, rng: Rng) -> tuple[list[Episode], Rehearsal]:
        behaviour = Rehearsal(
            trainer.nets.export(layout),
            work.expert_paths,
            layout.position_dim,
            trainer.expert_stride,
            short_horizon(learner.live),
            noise,
        )
        steps = int(share * work.learner_budget)
        return collect_short(learner.live, behaviour, steps, rng), behaviour

    def try_out(rng: Rng) -> list[Episode]:
        episodes, behaviour = rehearse(_TRIAL, 0.0, rng)
        save_arrays(lags_path, {"lags": np.concatenate(behaviour.lags)})
        return episodes

    play = learner_play(work)
    trainer.fit(play, rng)
    rehearsal = work.episodes(learner, "rehearsal", lambda rng: rehearse(_REHEARSAL, 0.15, rng)[0])
    trainer.fit([*play, *rehearsal], rng)
    trial = work.episodes(learner, "trial", try_out)
    lags = load_arrays(lags_path)[0]["lags"]
    return {"model_error": trainer.model_error(trial), "tracking_error": float(lags.mean())}
