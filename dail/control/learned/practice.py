"""Rehearsal in rounds: where the robot's model is least sure, until tracking stops improving."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from dail.control.arm import ArmController
from dail.control.learned.rehearsal import Rehearsal
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import Rng
from dail.core.storage import load_arrays, save_arrays
from dail.evaluation.motion import effector_paths, fast_step
from dail.experience.robot import Experience, short_horizon

if TYPE_CHECKING:
    from dail.control.learned.trainer import TrackerTrainer

log = logging.getLogger(__name__)

REHEARSAL, TRIAL = 0.35, 0.1  # shares of the learner's budget, if it rehearses all at once
_ROUND, _ROUND_TRIAL = 0.12, 0.04  # the same in each of several rounds
_LEAST_ROUND, _LEAST_TRIAL = 400, 150  # steps; fewer would tell nothing
_EFFORT = 0.5  # of the usual updates, in each fit: there are three or more, not two
_NOISE = 0.15


@dataclass(frozen=True)
class Practice:
    """The `learner` follows `paths` of the expert's, within a `budget` of steps."""

    learner: Experience
    paths: Sequence[np.ndarray]
    budget: int

    def rehearse(
        self, arm: ArmController, steps: int, name: str = "", noise: Any = _NOISE
    ) -> list[Episode]:
        """Episodes with `noise`: one standard deviation for all actions, or one for each."""
        behaviour = self._behaviour(arm, noise)
        if self.learner.domain.is_limited:  # whose episodes are not cut short
            behaviour = replace(behaviour, horizon=min(steps, self.learner.spec.step_limit))
        collect = partial(self.learner.in_short_episodes, behaviour, steps)
        return self.learner.episodes(f"rehearsal{name}", collect)

    def trial(
        self, arm: ArmController, steps: int, name: str = ""
    ) -> tuple[list[Episode], np.ndarray]:
        """Episodes with no noise, and the effector's distance from its reference at each step.

        Every trial of a run has the same scenes and tours, so that their lags can be compared.
        """
        learner = self.learner
        lags = f"trial-lags{name}"

        def try_out(_: Rng) -> list[Episode]:
            behaviour = self._behaviour(arm, 0.0)
            rng = learner.stream("collect", "trial")
            sampler = learner.sampler.here()  # since the behaviour takes notes
            episodes = sampler.steps(behaviour, steps, rng, horizon=behaviour.horizon)
            save_arrays(learner.path(lags), {"lags": np.concatenate(behaviour.lags)})
            return episodes

        episodes = learner.episodes(f"trial{name}", try_out, also=[lags])
        return episodes, load_arrays(learner.path(lags))[0]["lags"]

    def at_once(self, trainer: "TrackerTrainer", play: list[Episode], rng: Rng) -> dict[str, Any]:
        """Fit, rehearse and fit again. Returns the errors in the trial that follows."""
        layout = self.learner.layout
        trainer.fit(play, rng)
        rehearsed = self.rehearse(trainer.nets.export(layout), int(REHEARSAL * self.budget))
        trainer.fit([*play, *rehearsed], rng)
        trial, lags = self.trial(trainer.nets.export(layout), int(TRIAL * self.budget))
        lag = np.median(lags) if trainer.for_any_scene else lags.mean()  # tours hit the scenery
        return {"model_error": trainer.model_error(trial), "tracking_error": float(lag)}

    def in_rounds(
        self, trainer: "TrackerTrainer", play: list[Episode], rng: Rng, progress: float
    ) -> dict[str, Any]:
        """Fit, try and rehearse, while a round leaves less than the share `progress` of the lag.

        It leaves the same files as `at_once`, and its rounds.
        """
        learner, budget = self.learner, self.budget
        steps = int(max(_ROUND * budget, min(REHEARSAL * budget, _LEAST_ROUND)))
        trial_steps = int(max(_ROUND_TRIAL * budget, min(TRIAL * budget, _LEAST_TRIAL)))
        rehearsed: list[Episode] = []
        errors: list[float] = []
        while True:
            trainer.fit(play + rehearsed, rng, _EFFORT)
            arm = trainer.nets.export(learner.layout)
            name = f"-{len(errors)}"
            trial, lags = self.trial(arm, trial_steps, name)
            errors.append(float(lags.mean()))
            taken = count_steps(play + rehearsed + trial)
            log.info("%d learner steps: tracking error %.2g", taken, errors[-1])
            has_settled = len(errors) > 2 and errors[-1] > progress * min(errors[:-1])
            if has_settled or taken + steps + trial_steps > budget:
                break
            unsure = least_known(
                self.paths,
                np.vstack(effector_paths(learner.layout, play + rehearsed)),
                np.vstack([path[:-1] for path in effector_paths(learner.layout, trial)]),
                trainer.misses(trial),
            )
            rehearsed += trial + replace(self, paths=unsure).rehearse(arm, steps, name)
        learner.make("trial-lags", lambda path: save_arrays(path, {"lags": lags}))
        learner.episodes("trial", lambda _: trial)
        learner.episodes("rehearsal", lambda _: rehearsed)
        notes = {"model_error": trainer.model_error(trial), "tracking_error": errors[-1]}
        return notes | {"tracking_by_round": errors}

    def _behaviour(self, arm: ArmController, noise: Any) -> Rehearsal:
        size = self.learner.layout.position_dim
        stride = fast_step([path[:, :size] for path in self.paths])
        return Rehearsal(arm, self.paths, size, stride, short_horizon(self.learner.spec), noise)


def least_known(
    paths: Sequence[np.ndarray], visited: np.ndarray, tested: np.ndarray, misses: np.ndarray
) -> list[np.ndarray]:
    """The half of `paths` along which the model is least sure.

    It was fitted at the effector's `visited` places, [N, position_dim], and was off by [M] `misses`
    at the `tested` ones. Doubt at a point is the distance to the nearest of the first, plus the
    miss at the nearest of the second.
    """
    trees = KDTree(visited), KDTree(tested)

    def doubt(path: np.ndarray) -> float:
        points = path[: len(path) // 2 + 1, : visited.shape[1]]  # what `Rehearsal` follows
        return np.mean(trees[0].query(points)[0] + misses[trees[1].query(points)[1]])

    return sorted(paths, key=doubt)[len(paths) // 2 :]
