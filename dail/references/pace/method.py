"""`pace`: learn the velocity that the expert keeps, and a gait with which the learner keeps it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy
from scipy.ndimage import uniform_filter1d

from dail.control.gait.fit import GaitFit
from dail.control.gait.practice import LikeTheExpert
from dail.control.reference import Retargeting
from dail.controllers.behaviours import Acting
from dail.controllers.network import Network
from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.evaluation.diagnosis import diagnose_gait
from dail.experience.expert import ExpertExperience
from dail.method_base import Fitted, Method, Setup, TransferData
from dail.references.pace.source import Paced
from dail.references.pace.strokes import can_stroke, find_stroke

_EXPERT_STEPS = 16_000
_LONGEST_PERIOD = 64  # steps; anything slower is the task's pattern, and no part of the gait
_PROMINENT = 0.02  # of the highest power; a lower peak is noise


class PaceMethod(Method):
    """The expert's velocities are averaged over one period of its gait, which is its own affair."""

    def is_default(self, setup: Setup) -> bool:
        return setup.shares_velocity

    def why_not(self, setup: Setup) -> str | None:
        return setup.no_policy if setup.shares_velocity else "it needs a `velocity`"

    def fit(self, data: TransferData) -> Fitted:
        expert, body = data.expert, data.body
        assert isinstance(body, GaitFit)
        steps = data.settings.data.expert_task or _EXPERT_STEPS
        episodes = expert.recordings or expert.episodes(
            "clean", lambda rng: expert.sampler.steps(Acting(expert.policy), steps, rng)
        )
        period = gait_period(episodes)
        scale = np.float32(1 / data.learner.layout.frame.scale)
        velocities = [
            uniform_filter1d(each.states[1:, expert.layout.body.velocity], period, axis=0) * scale
            for each in episodes
        ]
        if can_stroke(body, period):
            usual = np.vstack(velocities).mean(axis=0)
            stroke, notes = find_stroke(body, period, usual)
            return Fitted(
                stroke, notes | _figures(period, np.vstack(velocities) - usual, velocities)
            )
        gait, notes = body.gait(LikeTheExpert(velocities))
        goal = by_goal = None
        left = velocities
        if expert.layout.goal.size:
            goal = data.learner.layout.goal
            goals = [expert.layout.goal(each.states[:-1]) for each in episodes]
            by_goal = _by_goal(expert, np.vstack(goals), np.vstack(velocities))
            left = [
                velocity - by_goal(each) for velocity, each in zip(velocities, goals, strict=True)
            ]
        import pandas as pd  # a fifth of a second, which other methods should not wait for

        usual = pd.concat(map(pd.DataFrame, left)).groupby(level=0).median().to_numpy(np.float32)
        missed = np.vstack([each - usual[: len(each)] for each in left])
        controller = Retargeting(Paced(usual, goal, by_goal), gait)
        return Fitted(controller, notes | _figures(period, missed, velocities))

    def diagnose(self, figures: dict[str, Any]) -> dict[str, Any]:
        return diagnose_gait(figures)


def _figures(period: int, missed: np.ndarray, velocities: list[np.ndarray]) -> dict[str, float]:
    error = np.linalg.norm(missed) / (np.linalg.norm(np.vstack(velocities)) + 1e-12)
    return {"period": period, "pace_error": float(error)}


def gait_period(episodes: Sequence[Episode]) -> int:
    """The steps after which the expert's actions repeat: the peak of their spectrum, or 1."""
    actions = np.vstack([each.actions for each in episodes])
    frequencies, power = scipy.signal.welch(actions, nperseg=min(256, len(actions)), axis=0)
    power = power.sum(axis=1)
    peaks = scipy.signal.find_peaks(power, prominence=_PROMINENT * power.max())[0]
    peaks = peaks[frequencies[peaks] >= 1 / _LONGEST_PERIOD]
    return round(1 / frequencies[peaks[power[peaks].argmax()]]) if len(peaks) else 1


def _by_goal(expert: ExpertExperience, goals: np.ndarray, velocities: np.ndarray) -> Network:
    start_tensorflow()
    from dail.nn.fitting import fit_regressor
    from dail.nn.regressor import Regressor

    settings = expert.settings.model
    rng = stream(expert.settings.seed, "pace")
    model = Regressor(goals.shape[1], velocities.shape[1], settings, rng)
    expert.fitted("pace", model, partial(fit_regressor, model, goals, velocities, settings))
    return model.net.export()
