"""The learner's gait: play, and then rounds of fitting and practice. No task is read."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from dail.control.gait.body import Body, find_body
from dail.control.gait.controller import Gait, Room, Walker
from dail.control.gait.practice import AnyDirection, Errands, Practice
from dail.control.gait.room import find_room
from dail.controllers.behaviours import Behaviour, Play
from dail.core.arrays import Affine, length
from dail.core.episodes import Episode, count_steps
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.evaluation.motion import fast_step
from dail.experience.workspace import Rng, Workspace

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


def _collect(
    work: Workspace, name: str, behaviour: Behaviour, steps: int, horizon: int
) -> list[Episode]:
    live = work.learner.live
    return work.episodes(
        work.learner, name, lambda rng: live.steps(behaviour, steps, rng, horizon=horizon)
    )


def gait_play(work: Workspace) -> list[Episode]:
    """The learner's random episodes."""
    play = Play(work.learner.spec.action_dim, GENTLE)
    return _collect(work, "play", play, int(_PLAY * work.learner_budget), _PLAY_HORIZON)


def gait_motion(work: Workspace) -> list[Episode]:
    """Every episode that a finished gait was fitted to."""
    stored = work.path(work.learner, "episodes-practice-*")
    names = sorted(path.stem.removeprefix("episodes-") for path in stored.parent.glob(stored.name))
    rounds = [work.episodes(work.learner, name, lambda _: []) for name in names]
    return [*gait_play(work), *(each for episodes in rounds for each in episodes)]


def walker(work: Workspace) -> Walker:
    """The tracker of a learner with a `base`."""
    layout, room = work.learner.layout, find_room(work)
    to_own = np.linalg.inv(layout.frame_change(layout.position_dim).matrix)[:, :2]
    inwards = room and partial(_inwards, room, layout.position, to_own[:2] * layout.frame.scale)
    gait, notes = fit_gait(work, AnyDirection(), inwards)
    return Walker(gait, layout.position, to_own, notes["speed"] * layout.frame.scale)


def _inwards(room: Room, position: Affine, to_own: np.ndarray, states: np.ndarray) -> np.ndarray:
    return room.inwards(position(states)) @ to_own


def fit_gait(work: Workspace, errands: Errands, inwards: Any = None) -> tuple[Gait, dict[str, Any]]:
    """The gait, with its `speed` in the learner's own unit, its `falls` and its `model_error`."""
    start_tensorflow()
    from dail.control.gait.graph import Walking
    from dail.control.gait.trainer import GaitTrainer

    layout, settings, play = work.learner.layout, work.settings.walking, gait_play(work)
    body, size = find_body(layout, play), len(layout.velocity_columns) or 2
    nets = Walking(body, size, layout.spec.action_dim, settings, stream(work.settings.seed, "gait"))

    def fit(rng: Rng) -> dict[str, Any]:
        trainer, episodes = GaitTrainer(nets, errands), list(play)
        if body.base:
            speed = fast_step([body.base.place(each.states) for each in play])
        else:
            speed = np.percentile(np.linalg.norm(errands.draw(1000, 1, 1.0, rng), axis=2), 95)
        nets.speed.assign(max(speed, 1e-9))
        steps = (work.learner_budget - count_steps(play)) // settings.rounds
        for index in tqdm(range(settings.rounds), "learning to walk", unit="round", disable=None):
            trainer.fit(episodes, rng)
            practice = Practice(
                nets.export(), errands, float(nets.speed), _NOISE, _HORIZON, inwards
            )
            fresh = _collect(work, f"practice-{index:03d}", practice, steps, _HORIZON)
            episodes += fresh
            figures = {
                "falls": float(np.mean([body.upright_steps(each) < len(each) for each in fresh])),
                "kept_up": _kept_up(body, fresh, practice, rng),
                "model_error": float(body.usual_miss(nets.model.net.export(), fresh)[0]),
            }
            if body.base and index >= _SETTLING * settings.rounds:
                change, is_last = _speed_change(**figures), index == settings.rounds - 1
                nets.speed.assign(practice.speed * (min(change, 1) if is_last else change))
        trainer.fit(episodes, rng)
        return figures | {"speed": float(nets.speed), "tracker": "gait", "tracking_error": None}

    notes = work.fitted(work.learner, "tracking", nets, fit)
    return nets.export(), notes


def _kept_up(body: Body, episodes: Sequence[Episode], practice: Practice, rng: Rng) -> float:
    """The speed that the body made, as a share of what it was asked for."""
    if body.base:  # over several steps, since a body that only sways has fast steps too
        ways = [np.diff(body.base.place(each.states[::_PACE]), axis=0) for each in episodes]
        lengths = np.linalg.norm(np.vstack([*ways, np.zeros((1, 2))]), axis=1)
        return float(np.percentile(lengths, 75) / _PACE / practice.speed)
    asked = practice.errands.draw(1000, 1, practice.speed, rng)[:, 0]
    made = np.vstack([body.views(each) for each in episodes])[:, -asked.shape[1] :]
    made = uniform_filter1d(made, _PACE, axis=0)
    return float(length(made).mean() / (length(asked).mean() + 1e-12))


def _speed_change(falls: float, kept_up: float, **_: float) -> float:
    if falls > _OFTEN:
        return _SLOWER
    return _FASTER if kept_up > _KEEPS_UP and falls < _SELDOM else 1.0
