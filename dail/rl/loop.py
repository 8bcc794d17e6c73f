"""What every reinforcement learner shares: validation, curves, checkpoints and resuming.

A row is added to `curves.csv` and to `tensorboard/` at each validation.

- `success`, `mean_return`, `episodes`: validation; more episodes are run once it looks good. Bad
  sign: flat for half the run. On Fetch's push and pick, it is near zero for the first 150,000
  steps.
- `critic_loss`, `value_loss`: squared error of the value. Bad sign: growing without bound.
- `value`: DDPG's mean value on a relabelled batch. Bad sign: stuck at -1 / (1 - discount): no goal
  is ever reached.
- `actor_loss`, `policy_loss`: what the policy descends.
- `kl`: PPO's distance from the collecting policy. Bad sign: always at the limit: lower the learning
  rate.
- `entropy`: PPO's exploration. Bad sign: collapsing before the return rises.
"""

import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import tensorflow as tf
from tqdm import tqdm

from dail.checkpoint import (
    Checkpoints,
    read_variables,
    restore_variables,
    save_variables,
    write_variables,
)
from dail.config import TrainSettings
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import stream
from dail.core.storage import write_bytes
from dail.evaluation.scores import Score, evaluate, score_in, validation_episodes
from dail.sampling.sampler import Sampler

_PLAY_OFF = 200  # episodes
_CLEAR_LEAD = 0.01


class Agent(Protocol):
    """What `train` needs of an algorithm."""

    @property
    def nets(self) -> tf.Module:
        """Every variable, optimisers included."""

    def controller(self) -> Controller:
        """The present policy in NumPy."""

    def cycle(
        self, steps_left: int, progress: float, rng: np.random.Generator
    ) -> tuple[list[Episode], dict[str, float]]:
        """Collect a little and learn a little; return the episodes and the losses."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All state outside `nets` that resuming needs."""

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `arrays` returned."""


@dataclass
class Progress:
    """Where a run stands. Each cycle's randomness follows from the seed and `cycles`."""

    cycles: int = 0
    steps: int = 0
    validation_steps: int = 0
    seconds: float = 0.0
    next_validation: int = 1600
    finished: bool = False
    best: list[float] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)


def train(
    agent: Agent,
    sampler: Sampler,
    folder: Path,
    settings: TrainSettings,
    steps: int,
    stop_at: float | None,
    started: float,
) -> Progress:
    """Train for `steps`, carrying on from `folder`, and leave the best weights in `agent`.

    `started` is the `time.monotonic()` from which this launch's time counts.
    """
    checkpoints = Checkpoints(folder / "checkpoints")
    best_path = folder / "checkpoints" / "best.safetensors"
    progress = _resume(agent, checkpoints)
    if not best_path.exists():  # it was damaged, and removed
        progress.best = []
    started -= progress.seconds
    saved = time.monotonic()
    with tqdm(total=steps, initial=progress.steps, unit="step", disable=None) as bar:
        while not progress.finished:
            rng = stream(settings.seed, "cycle", progress.cycles)
            episodes, losses = agent.cycle(steps - progress.steps, progress.steps / steps, rng)
            progress.cycles += 1
            progress.steps += count_steps(episodes)
            progress.finished = progress.steps >= steps
            progress.seconds = time.monotonic() - started
            bar.update(count_steps(episodes))
            if progress.finished or (losses and progress.steps >= progress.next_validation):
                acting, rng = Acting(agent.controller()), stream(settings.seed, progress.cycles)
                trial = validation_episodes(sampler, acting, stop_at, rng)
                progress.validation_steps += count_steps(trial)
                score = score_in(sampler, trial)
                rank = [score["low"] or 0.0, score["mean_return"] or 0.0]
                if rank >= progress.best:
                    progress.best = rank
                    save_variables(best_path, agent.nets, {"steps": progress.steps})
                if stop_at is not None and score["rate"] is not None:
                    progress.finished |= score["rate"] >= stop_at
                progress.next_validation = progress.steps + min(progress.steps // 4, steps // 25)
                _record(progress, score, losses, folder)
                bar.set_postfix(success=score["rate"], mean_return=score["mean_return"])
            if progress.finished or time.monotonic() - saved >= settings.checkpoint_seconds:
                weights = {f"nets/{k}": v for k, v in read_variables(agent.nets).items()}
                checkpoints.save(weights | agent.arrays(), asdict(progress))
                saved = time.monotonic()
    if not best_path.exists():
        save_variables(best_path, agent.nets, {"steps": progress.steps})
    last, last_controller = read_variables(agent.nets), agent.controller()
    passed = restore_variables(best_path, agent.nets)["steps"] < progress.steps == steps
    if passed and sampler.spec.goal_dim:
        # The best of many validations is partly luck, so it must beat the last weights afresh.
        ours, theirs = (
            evaluate(sampler, Acting(each), _PLAY_OFF, stream(settings.seed, "play-off"))
            for each in (last_controller, agent.controller())
        )
        if (ours["rate"] or 0) > (theirs["rate"] or 0) + _CLEAR_LEAD:
            write_variables(agent.nets, last, checkpoints.last)
    return progress


def _resume(agent: Agent, checkpoints: Checkpoints) -> Progress:
    stored = checkpoints.load()
    if stored is None:
        return Progress()
    arrays, notes = stored
    weights = {name.removeprefix("nets/"): array for name, array in arrays.items()}
    write_variables(agent.nets, weights, checkpoints.last)
    agent.restore(arrays)
    return Progress(**notes)


def _record(progress: Progress, score: Score, losses: Mapping[str, float], folder: Path) -> None:
    row = {
        "steps": progress.steps,
        "seconds": round(progress.seconds, 1),
        "success": score["rate"],
        "mean_return": score["mean_return"],
        "episodes": score["episodes"],
        **losses,
    }
    progress.curve.append(row)
    table = pd.DataFrame(progress.curve).to_csv(index=False, float_format="%.5g")
    write_bytes(folder / "curves.csv", table.encode())
    try:
        writer = tf.summary.create_file_writer(str(folder / "tensorboard"))
        with writer.as_default(step=progress.steps):
            for name, value in row.items():
                if name != "steps" and value is not None:
                    tf.summary.scalar(name, value)
        writer.close()
    except tf.errors.OpError as error:  # how TensorFlow reports a full disk
        raise OSError(f"cannot write to {folder / 'tensorboard'}: {error.message}") from error
