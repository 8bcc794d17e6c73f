"""The learner's gait: play, and then rounds of fitting and practice. No task is read."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from dail.control.body_fit import MODEL, BodyFit
from dail.control.gait.body import Body, find_body
from dail.control.gait.controller import Base, Gait, Room, Walker
from dail.control.gait.practice import AnyDirection, GaitPractice, VelocityCommands
from dail.control.gait.room import find_room
from dail.controllers.behaviours import Behaviour, Play
from dail.core.arrays import Affine, length
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import Rng, stream
from dail.core.startup import start_tensorflow
from dail.evaluation.motion import fast_step

if TYPE_CHECKING:
    from dail.control.gait.trainer import GaitTrainer

_PLAY = 0.12  # of the learner's steps
GENTLE = 0.6  # at full strength, legs throw the body over
_PLAY_HORIZON, _HORIZON = 80, 200  # steps; after a fall, the rest of an episode is wasted
_NOISE = 0.15
_PACE = 10  # steps
# After a round, the speed rises if the body kept up and seldom fell, and drops if it often fell.
_FASTER, _SLOWER = 1.15, 0.9
_SETTLING = 0.4  # of the rounds; until then, falls are the model's fault and not the speed's
_KEEPS_UP = 0.7  # its fast steps, as a share of the speed
_SELDOM, _OFTEN = 0.05, 0.12  # falls in an episode


class GaitFit(BodyFit):
    """A robot that walks, drives or swims."""

    kinds = Walker, Gait, Base

    def play(self) -> list[Episode]:
        play = Play(self.robot.spec.action_dim, GENTLE)
        return self._collect("play", play, int(_PLAY * self.budget), _PLAY_HORIZON)

    def motion(self) -> list[Episode]:
        """Its play, and every round of practice so far."""
        names = [each.removeprefix("episodes-") for each in self.robot.parts("episodes-practice-")]
        return [*self.play(), *(each for name in names for each in self.robot.stored(name))]

    def gait(
        self, commands: VelocityCommands, inwards: Callable | None = None
    ) -> tuple[Gait, dict[str, Any]]:
        """The gait, with its `speed` in the learner's own unit, its `falls` and its `model_error`.

        Args:
            commands: The velocities that it practises.
            inwards: From states to the way from the walls: see `GaitPractice`.
        """
        start_tensorflow()
        from dail.control.gait.graph import Walking
        from dail.control.gait.trainer import GaitTrainer

        layout, settings = self.robot.layout, self.robot.settings
        body = find_body(layout, self.play())
        size = len(layout.body.velocity) or 2
        rng = stream(settings.seed, "gait")
        nets = Walking(body, size, layout.spec.action_dim, settings.walking, rng)
        notes = self.robot.fitted(
            MODEL, nets, lambda rng: self._practise(GaitTrainer(nets, commands), inwards, rng)
        )
        return nets.export(), notes

    def _fit(self) -> Walker:
        layout = self.robot.layout
        scale = layout.frame.scale
        to_own = np.linalg.inv(layout.frame.affine(layout.position_dim).matrix)[:, :2]
        room = find_room(self.expert)
        inwards = partial(_inwards, room, layout.position, to_own[:2] * scale) if room else None
        gait, notes = self.gait(AnyDirection(), inwards)
        return Walker(gait, layout.position, to_own, notes["speed"] * scale)

    def _practise(
        self, trainer: "GaitTrainer", inwards: Callable | None, rng: Rng
    ) -> dict[str, Any]:
        nets, commands = trainer.nets, trainer.commands
        body = nets.body
        rounds = nets.settings.rounds
        episodes = list(self.play())
        if body.base:
            speed = fast_step([body.base.place(each.states) for each in episodes])
        else:
            speed = np.percentile(np.linalg.norm(commands.draw(1000, 1, 1.0, rng), axis=2), 95)
        nets.speed.assign(max(speed, 1e-9))
        steps = (self.budget - count_steps(episodes)) // rounds
        for index in tqdm(range(rounds), "learning to walk", unit="round", disable=None):
            trainer.fit(episodes, rng)
            practice = GaitPractice(
                nets.export(), commands, float(nets.speed), _NOISE, _HORIZON, inwards
            )
            fresh = self._collect(f"practice-{index:03d}", practice, steps, _HORIZON)
            episodes += fresh
            figures = {
                "falls": float(np.mean([body.upright_steps(each) < len(each) for each in fresh])),
                "kept_up": _kept_up(body, fresh, practice, rng),
                "model_error": float(body.usual_miss(nets.model.net.export(), fresh)[0]),
            }
            if body.base and index >= _SETTLING * rounds:
                change = _speed_change(figures["falls"], figures["kept_up"])
                is_last = index == rounds - 1
                nets.speed.assign(practice.speed * (min(change, 1) if is_last else change))
        trainer.fit(episodes, rng)
        return figures | {"speed": float(nets.speed), "tracker": "gait", "tracking_error": None}

    def _collect(self, name: str, behaviour: Behaviour, steps: int, horizon: int) -> list[Episode]:
        sampler = self.robot.sampler
        return self.robot.episodes(
            name, lambda rng: sampler.steps(behaviour, steps, rng, horizon=horizon)
        )


def _inwards(room: Room, position: Affine, to_own: np.ndarray, states: np.ndarray) -> np.ndarray:
    return room.inwards(position(states)) @ to_own


def _kept_up(body: Body, episodes: Sequence[Episode], practice: GaitPractice, rng: Rng) -> float:
    """The speed that the body made, as a share of what it was asked for."""
    if body.base:  # over several steps, since a body that only sways has fast steps too
        ways = [np.diff(body.base.place(each.states[::_PACE]), axis=0) for each in episodes]
        lengths = np.linalg.norm(np.vstack([*ways, np.zeros((1, 2))]), axis=1)
        return float(np.percentile(lengths, 75) / _PACE / practice.speed)
    asked = practice.commands.draw(1000, 1, practice.speed, rng)[:, 0]
    made = np.vstack([body.views(each) for each in episodes])[:, -asked.shape[1] :]
    made = uniform_filter1d(made, _PACE, axis=0)
    return float(length(made).mean() / (length(asked).mean() + 1e-12))


def _speed_change(falls: float, kept_up: float) -> float:
    if falls > _OFTEN:
        return _SLOWER
    return _FASTER if kept_up > _KEEPS_UP and falls < _SELDOM else 1.0
