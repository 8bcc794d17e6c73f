"""`pace`: learn the velocity that the expert keeps, and a gait with which the learner keeps it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks, welch

from dail.control.gait.fit import fit_gait
from dail.control.gait.practice import LikeTheExpert
from dail.controllers.behaviours import Acting
from dail.controllers.network import Network
from dail.core.episodes import Episode
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.experience.workspace import Workspace
from dail.method_table import Fitted
from dail.references.pace.source import Paced
from dail.references.pace.strokes import can_stroke, find_stroke

_EXPERT_STEPS = 16_000
_LONGEST_PERIOD = 64  # steps; anything slower is the task's pattern, and no part of the gait
_PROMINENT = 0.02  # of the highest power; a lower peak is noise


def fit(work: Workspace) -> Fitted:
    """The expert's velocities are averaged over one period of its gait, which is its own affair."""
    expert, layout, steps = work.expert, work.expert.layout, work.settings.data.expert_task
    episodes = expert.recordings or work.episodes(
        expert,
        "clean",
        lambda rng: expert.live.steps(Acting(work.expert_policy), steps or _EXPERT_STEPS, rng),
    )
    period = gait_period(episodes)
    velocities = [
        uniform_filter1d(each.states[1:, layout.velocity_columns], period, axis=0)
        * np.float32(1 / work.learner.layout.frame.scale)
        for each in episodes
    ]
    if can_stroke(work, period):
        usual = np.vstack(velocities).mean(axis=0)
        stroke, notes = find_stroke(work, period, usual)
        return Fitted(stroke, notes | _figures(period, np.vstack(velocities) - usual, velocities))
    gait, notes = fit_gait(work, LikeTheExpert(velocities))
    paced, left = Paced(gait, np.zeros(0)), velocities
    if layout.goal.size:
        goals = [layout.goal(each.states[:-1]) for each in episodes]
        by_goal = _by_goal(work, np.vstack(goals), np.vstack(velocities))
        left = [velocity - by_goal(goal) for velocity, goal in zip(velocities, goals, strict=True)]
        paced = replace(paced, goal=work.learner.layout.goal, by_goal=by_goal)
    usual = pd.concat(map(pd.DataFrame, left)).groupby(level=0).median().to_numpy(np.float32)
    missed = np.vstack([each - usual[: len(each)] for each in left])
    return Fitted(replace(paced, usual=usual), notes | _figures(period, missed, velocities))


def _figures(period: int, missed: np.ndarray, velocities: list[np.ndarray]) -> dict[str, float]:
    error = np.linalg.norm(missed) / (np.linalg.norm(np.vstack(velocities)) + 1e-12)
    return {"period": period, "pace_error": float(error)}


def gait_period(episodes: Sequence[Episode]) -> int:
    """The steps after which the expert's actions repeat: the peak of their spectrum, or 1."""
    actions = np.vstack([each.actions for each in episodes])
    frequencies, power = welch(actions, nperseg=min(256, len(actions)), axis=0)
    power = power.sum(axis=1)
    peaks = find_peaks(power, prominence=_PROMINENT * power.max())[0]
    peaks = peaks[frequencies[peaks] >= 1 / _LONGEST_PERIOD]
    return round(1 / frequencies[peaks[power[peaks].argmax()]]) if len(peaks) else 1


def _by_goal(work: Workspace, goals: np.ndarray, velocities: np.ndarray) -> Network:
    start_tensorflow()
    from dail.nn.fitting import fit_regressor
    from dail.nn.regressor import Regressor

    settings, rng = work.settings.model, stream(work.settings.seed, "pace")
    model = Regressor(goals.shape[1], velocities.shape[1], settings, rng)
    work.fitted(
        work.expert,
        "pace",
        model,
        lambda rng: fit_regressor(model, goals, velocities, settings, rng),
    )
    return model.net.export()
