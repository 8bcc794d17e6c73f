"""Success rates and returns."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import scipy

from dail.controllers.behaviours import Behaviour, OpenLoop, Uniform
from dail.core.episodes import Episode
from dail.core.errors import RunError
from dail.envs.spaces import first_steps_failed
from dail.evaluation.safety import safety_of
from dail.robots.guard import ARMS_TOUCH
from dail.sampling.sampler import Sampler

Score = dict[str, Any]
_Z = NormalDist().inv_cdf(0.975)
_TRIES = 5  # at most this many resets for each episode asked for
_SOLVED_STARTS = 40  # in a row; a task with nine in ten is then seldom taken for holding
_GLANCE, _FULL_VALIDATION = 16, 100  # episodes


def unsolved_episodes(
    sampler: Sampler, behaviour: Behaviour, count: int, rng: np.random.Generator
) -> list[Episode]:
    """Up to `count` episodes whose first step is not already a success; any, if the task holds."""
    kept: list[Episode] = []
    tried = 0
    while len(kept) < count and tried < _TRIES * count:
        more = min(count - len(kept), _TRIES * count - tried)
        episodes = sampler.episodes(behaviour, more, rng, until_success=sampler.any_step)
        kept += [each for each in episodes if each.successes is None or not each.successes[0]]
        if not tried and len(kept) < count / 2 and starts_solved(sampler, behaviour):
            return episodes
        tried += len(episodes)
    return kept


def starts_solved(sampler: Sampler, behaviour: Behaviour | None = None) -> bool:
    """Whether the task is to hold on, as in balancing: every first step is a success."""
    rng = np.random.default_rng(0)
    behaviour = behaviour or OpenLoop(np.zeros((1, sampler.spec.action_dim), np.float32))
    if sampler.spec.step_limit == 1:
        return True  # then that step is the whole task
    firsts = (sampler.episodes(behaviour, 1, rng, 1)[0].successes for _ in range(_SOLVED_STARTS))
    return all(each is not None and each[0] for each in firsts)


def wilson_interval(wins: int | np.ndarray, episodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The 95% bounds of a success rate, for each number of `wins`."""
    wins = np.asarray(wins)
    middle = wins + _Z**2 / 2
    margin = _Z * np.sqrt(wins * (episodes - wins) / episodes + _Z**2 / 4)
    low, high = ((middle + side * margin) / (episodes + _Z**2) for side in (-1, 1))
    return np.where(wins > 0, low, 0.0), np.where(wins < episodes, high, 1.0)


def score(episodes: Sequence[Episode], *, judged: bool = True) -> Score:
    """A row of `results.json`. Unless `judged`, there is no success to rate, only a return."""
    returns = [np.sum(episode.rewards) for episode in episodes if episode.rewards is not None]
    mean_return = float(np.mean(returns)) if returns and np.isfinite(returns).all() else None
    row: Score = dict.fromkeys(["rate", "low", "high", "any_step_rate"])
    if judged and episodes:
        flags = [[False] if each.successes is None else each.successes for each in episodes]
        wins = sum(bool(each[-1]) for each in flags)
        low, high = wilson_interval(wins, len(flags))
        row = {"rate": wins / len(flags), "low": float(low), "high": float(high)}
        row["any_step_rate"] = float(np.mean([np.any(each) for each in flags]))
    elif mean_return is not None and len(returns) > 1:
        margin = float(scipy.stats.t.ppf(0.975, len(returns) - 1) * scipy.stats.sem(returns))
        row |= {"return_low": mean_return - margin, "return_high": mean_return + margin}
    return row | {"episodes": len(episodes), "mean_return": mean_return}


def share_of(row: Score, home: Score) -> float | None:
    """A score over the expert's at `home`; None unless that is positive, or it would mislead."""
    key = "mean_return" if row["rate"] is None else "rate"
    return row[key] / home[key] if row[key] is not None and (home.get(key) or 0) > 0 else None


def score_in(sampler: Sampler, episodes: Sequence[Episode]) -> Score:
    """`score`, judged if the environment reports success; with the `safety` of a limited arm."""
    row = score(episodes, judged=any(each.successes is not None for each in episodes))
    if touches := [each.infos[ARMS_TOUCH].any() for each in episodes if ARMS_TOUCH in each.infos]:
        row[ARMS_TOUCH] = int(sum(touches))  # episodes
    return row | ({"safety": safety} if (safety := safety_of(episodes)) else {})


def evaluate(sampler: Sampler, behaviour: Behaviour, count: int, rng: np.random.Generator) -> Score:
    """The `score` of `behaviour` on `count` episodes that do not start solved."""
    return score_in(sampler, unsolved_episodes(sampler, behaviour, count, rng))


def validation_episodes(
    sampler: Sampler, behaviour: Behaviour, stop_at: float | None, rng: np.random.Generator
) -> list[Episode]:
    """A glance, and a full validation only when the glance is promising."""
    count = max(_GLANCE, sampler.robot.lanes) if sampler.spec.goal_dim else _GLANCE // 2
    episodes = unsolved_episodes(sampler, behaviour, count, rng)
    rate = score_in(sampler, episodes)["rate"]
    if rate is not None and rate >= min(0.85, stop_at or 1):
        episodes += unsolved_episodes(sampler, behaviour, max(_FULL_VALIDATION - count, count), rng)
    return episodes


def probe(sampler: Sampler, steps: int = 1) -> Episode:
    """A few random steps, to refuse a broken environment before any long work."""
    behaviour = Uniform(sampler.spec.action_dim, sampler.spec.choices)
    try:
        return sampler.episodes(behaviour, 1, np.random.default_rng(0), steps, ends_at_rest=True)[0]
    except RunError as error:
        raise first_steps_failed(sampler.name, error.__cause__ or error) from error
