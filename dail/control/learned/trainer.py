"""Training a robot's model and its tracker from episodes that hold no reward."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from dail.config import Settings
from dail.control.learned.graph import Tracking
from dail.control.steps import robot_steps
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.evaluation.motion import fast_step, fast_turn
from dail.geometry.rotations import turn_between
from dail.nn.block import Block, Feed
from dail.nn.fitting import BLOCK, descend, refit_regressor, relative_error
from dail.nn.mlp import IGNORED_INPUT_STD
from dail.scenarios.layout import Layout

# As shares of a column's usual change: the usual miss of a linear one, and a miss by an obstacle.
_LINEAR, _HELD_UP = 0.05, 0.2
_FASTEST_TURN = 0.08  # radians; with a longer turn stride, the hand would be left askew


def unobstructed(inputs: np.ndarray, changes: np.ndarray, layout: Layout) -> np.ndarray:
    """Flags the rows of `robot_steps` in which nothing in the scene held the robot up.

    Joints follow their commands almost linearly. A joint's limit stops that one alone, and
    belongs to the robot; an obstacle stops several.
    """
    x = np.c_[inputs, np.ones(len(inputs))].astype(np.float64)
    elsewhere = layout.hand.gripper.columns + layout.hand.position  # the effector comes once, below
    own = [index for index, column in enumerate(layout.body.columns) if column not in elsewhere]
    y = changes[:, own + [len(layout.body.columns) + i for i in range(layout.position_dim)]]
    y = y / (np.median(np.abs(y), axis=0) + 1e-12)
    misses = np.abs(np.column_stack([x @ robust_fit(x, each) for each in y.T]) - y)
    linear = (np.median(misses, axis=0) < _LINEAR) & (np.median(np.abs(y), axis=0) > 0.5)
    return (misses[:, linear] > _HELD_UP).sum(axis=1) < 2


class TrackerTrainer:
    """Fits `nets` so that the effector can follow motion like the expert's `paths`.

    One fit usually takes `updates` of the body's model and of the tracker. With `for_any_scene`,
    it does not learn where this scene's obstacles are.
    """

    def __init__(
        self,
        nets: Tracking,
        layout: Layout,
        paths: Sequence[np.ndarray],
        settings: Settings,
        updates: tuple[int, int],
        for_any_scene: bool,
    ) -> None:
        self.for_any_scene = for_any_scene
        self._model_updates, self._tracker_updates = updates
        self.nets, self.layout, self.paths, self.settings = nets, layout, paths, settings
        self.model_block = Block(nets.model.step())
        self.expert_stride = fast_step([path[:, : layout.position_dim] for path in paths])
        size = nets.effector_dim
        self.expert_steps = np.concatenate([np.diff(path[:, :size], axis=0) for path in paths])
        self.expert_turns = np.concatenate(
            [turn_between(p[:-1, size:], p[1:, size:]) for p in paths if layout.turns_hand]
            or [np.zeros((len(self.expert_steps), 3))]
        )
        self.unroll = 0  # set by the first data

    def fit(
        self, episodes: Sequence[Episode], rng: np.random.Generator, effort: float = 1.0
    ) -> dict[str, float]:
        """Train on `episodes`, with this share of the usual updates. A second call carries on."""
        nets, settings = self.nets, self.settings
        inputs, changes = robot_steps(episodes, self.layout, settings.tracker.history)
        if self.for_any_scene:
            kept = unobstructed(inputs, changes, self.layout)
            inputs, changes = inputs[kept], changes[kept]
        starts = inputs[:, : nets.state_dim]
        if not self.unroll:
            self._prepare(episodes, inputs, changes)
        model = settings.model.model_copy(update={"updates": ceil(effort * self._model_updates)})
        refit_regressor(nets.model, self.model_block, inputs, changes, model, rng)
        return descend(
            self.tracker_block,
            [nets.optimiser],
            ceil(effort * self._tracker_updates),
            lambda: self._references(starts, rng),
        )

    def model_error(self, episodes: Sequence[Episode]) -> float:
        """The model's error on the effector's next step, as a share of that step."""
        return relative_error(*self._predictions(episodes))

    def misses(self, episodes: Sequence[Episode]) -> np.ndarray:
        """[steps]: how far from the effector's next position the model's guess is."""
        model, inputs, changes, position = self._predictions(episodes)
        return np.linalg.norm((model(inputs) - changes) @ position, axis=1)

    def _predictions(self, episodes: Sequence[Episode]) -> tuple:
        """The model, its inputs, the true changes, and the matrix that picks the position's."""
        nets = self.nets
        inputs, changes = robot_steps(episodes, self.layout, self.settings.tracker.history)
        position = np.eye(nets.robot_dim)[:, -nets.effector_dim :][:, : nets.position_dim]
        return nets.model.net.export(), inputs, changes, position

    def _prepare(
        self, episodes: Sequence[Episode], inputs: np.ndarray, changes: np.ndarray
    ) -> None:
        nets = self.nets
        position = self.layout.position
        nets.model.prepare(inputs, changes)
        scaler = nets.model.net.inputs
        extra = (0, 2 * nets.error_dim)
        mean, std = scaler.mean.numpy()[: nets.state_dim], scaler.std.numpy()[: nets.state_dim]
        nets.net.inputs.set(np.pad(mean, extra), np.pad(std, extra, constant_values=1))
        own_stride = fast_step([position(episode.states) for episode in episodes])
        nets.stride.assign(
            max(min(self.expert_stride, own_stride), self.expert_stride / 50, 1 / IGNORED_INPUT_STD)
        )
        if rotation := self.layout.rotation(0):
            paths = [rotation(episode.states) for episode in episodes]
            nets.turn_stride.assign(min(fast_turn(paths), _FASTEST_TURN))
            turns = np.concatenate([turn_between(path[:-1], path[1:]) for path in paths])
            self.usual_turns = turns.std(axis=0) / (turns.std(axis=0).max() + 1e-12)
        first = np.stack([episode.states[0] for episode in episodes])
        nets.start_pose.assign(self.layout.robot(first).mean(axis=0))
        # A learner with short steps must look more of them ahead to cover the same ground.
        slower = self.expert_stride / float(nets.stride)
        self.unroll = self.settings.tracker.unroll * int(np.clip(slower, 1, 3))
        self.tracker_block = Block(nets.step(self.unroll))

    def _references(self, starts: np.ndarray, rng: np.random.Generator) -> Feed:
        """Half are pieces of the expert's motion, and half straight lines at any speed."""
        nets = self.nets
        shape = (BLOCK, self.settings.tracker.batch_size)
        stride = float(nets.stride)
        offset, line = _at_random(np.ones(nets.effector_dim), stride, shape, rng)
        rows = rng.integers(len(self.expert_steps), size=(*shape, 1)) + np.arange(self.unroll)
        piece = self.expert_steps.take(rows, axis=0, mode="wrap")
        piece = piece * min(1, 1.5 * stride / max(self.expert_stride, 1e-12))
        if nets.turn_dim:
            stride = float(nets.turn_stride)
            turns = self.expert_turns.take(rows, axis=0, mode="wrap")
            turns *= 1.5 * stride / np.linalg.norm(turns, axis=-1, keepdims=True).clip(1.5 * stride)
            more = *_at_random(self.usual_turns, stride, shape, rng), turns
            offset, line, piece = (
                np.concatenate(each, axis=-1)
                for each in zip((offset, line, piece), more, strict=True)
            )
        steps = np.where(rng.random((*shape, 1, 1)) < 0.5, piece, line[:, :, None])
        start = starts.take(rng.integers(len(starts), size=shape), axis=0)
        return {"start": start, "offset": offset, "steps": steps}


def _at_random(
    spreads: np.ndarray, stride: float, shape: tuple[int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from the effector, and steps of straight lines, along axes with these `spreads`."""

    def directions() -> np.ndarray:
        vectors = spreads * rng.standard_normal((*shape, len(spreads)))
        return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)

    offset = directions() * stride * np.exp(rng.uniform(np.log(0.1), np.log(4), (*shape, 1)))
    return offset, directions() * stride * rng.uniform(-0.3, 1, (*shape, 1)).clip(0)
