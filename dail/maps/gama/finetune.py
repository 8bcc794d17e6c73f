"""Fine-tuning: a residual on the transferred policy, rewarded by a discriminator alone."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from dail.checkpoint import read_variables, restore_variables, write_variables
from dail.controllers.behaviours import Acting, Behaviour
from dail.controllers.interface import Controller
from dail.core.arrays import Affine, side_by_side
from dail.core.episodes import Episode, transitions
from dail.core.seeding import Rng, stream
from dail.core.storage import load_arrays
from dail.experience.expert import ExpertExperience
from dail.experience.robot import Experience
from dail.maps.alignment.timing import period_ratio
from dail.method_base import Fitted
from dail.nn.placeholders import shapes_of
from dail.rl.ddpg.graph import ActorCritic
from dail.rl.residual.controller import Geometry
from dail.rl.residual.graph import ResidualNets
from dail.rl.residual.trainer import REWARD_SCALE, ResidualTrainer, as_if_by
from dail.scenarios.layout import Layout

_CYCLE_STEPS = 2000
_CANDIDATES = (0.5, 0.75, 1.0)  # shares of the training
_CHOOSING = 0.2  # of the steps
_SIGMAS = 2.0
_HISTORY = 3  # actions


def finetune(expert: ExpertExperience, learner: Experience, start: Controller) -> Fitted:
    """Improve `start`, or keep it where no later policy clearly looks more like the expert."""
    spec, settings = learner.spec, learner.settings
    rng = stream(settings.seed, "residual")
    path = learner.path("finetuned")
    if learner.has("finetuned") and load_arrays(path)[1]["network"] == "actor":
        actor = ActorCritic(shapes_of(spec), settings, rng)
        diagnosis = restore_variables(path, actor)
        return Fitted(actor.export(), diagnosis)
    geometry = scene_geometry(learner.layout)
    width = spec.state_dim + geometry.size + (1 + _HISTORY) * spec.action_dim
    nets = ResidualNets(width, 2 * geometry.size, spec.action_dim, settings, rng)
    tuning = _Tuning(expert, learner, ResidualTrainer(nets, spec, start, geometry, _HISTORY))
    diagnosis = learner.fitted("finetuned", nets.actor, tuning.run)
    return Fitted(tuning.trainer.controller() if diagnosis["kept"] else start, diagnosis)


def scene_geometry(layout: Layout) -> Geometry:
    """The ways between effector, objects and goal, and any opening: alike in both domains."""
    size = layout.position_dim
    maps = layout.position, layout.objects, layout.goal
    places = side_by_side(*(each for each in maps if each.size % size == 0))
    points = [np.eye(places.size, size, -at, np.float32) for at in range(0, places.size, size)]
    ways = [after - before for before, after in combinations(points, 2)] or points
    matrix = np.hstack(ways)
    read = places.then(Affine(matrix, np.zeros(matrix.shape[1], np.float32)))
    return Geometry(side_by_side(read, layout.openings), len(ways), size)


def _scene_steps(
    geometry: Geometry, steps: float, states: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """What the discriminator judges: each next scene, and its change in one step of the expert's.

    Each of these transitions takes as long as so many such `steps`.
    """
    return np.hstack([geometry(after), (geometry(after) - geometry(states)) / steps])


class _Tuning:
    def __init__(self, expert: ExpertExperience, learner: Experience, trainer: ResidualTrainer):
        self.expert = expert
        self.learner = learner
        self.trainer = trainer
        self.nets = trainer.nets
        self.features = partial(
            _scene_steps, trainer.geometry, period_ratio(expert.domain, learner.domain)
        )

    def run(self, rng: Rng) -> dict[str, Any]:
        """Train, and leave the candidate that is kept in `nets`."""
        total = self.learner.settings.finetune_steps
        count = 1 + len(_CANDIDATES)
        each = int(_CHOOSING * total / count)
        losses, candidates = self._train(total - count * each, rng)
        seed = int(rng.integers(2**31))
        scores = [self._scores(self.trainer.start, each, seed)]
        for weights in candidates:
            write_variables(self.nets.actor, weights, "a candidate")
            scores.append(self._scores(self.trainer.controller(), each, seed))
        kept = clearly_best(scores)
        write_variables(self.nets.actor, candidates[kept - 1], "a candidate")
        means = [float(score[:, 0].mean()) if len(score) else None for score in scores]
        return losses | {"network": "residual", "kept": kept, "beliefs": means}

    def _collect(self, behaviour: Behaviour, steps: int, rng: Rng) -> list[Episode]:
        return [each.motion_only() for each in self.learner.sampler.steps(behaviour, steps, rng)]

    def _scores(self, controller: Controller, steps: int, seed: int) -> np.ndarray:
        """[episodes, 2]: the discriminator's mean belief over each, and over its last quarter."""
        episodes = self._collect(Acting(controller), steps, np.random.default_rng(seed))
        beliefs = [
            self.nets.belief(self.features(each.states[:-1], each.states[1:])) for each in episodes
        ]
        return np.reshape([[b.mean(), b[3 * len(b) // 4 :].mean()] for b in beliefs], (-1, 2))

    def _train(self, steps: int, rng: Rng) -> tuple[dict[str, float], list[dict]]:
        expert, trainer = self.expert, self.trainer
        shown = transitions(expert.demonstrations)
        real = _scene_steps(scene_geometry(expert.layout), 1, shown.state, shown.next_state)
        trainer.prepare(real, self.features)
        candidates: list[dict] = []
        while trainer.steps < steps:
            count = min(steps - trainer.steps, _CYCLE_STEPS)
            episodes = self._collect(trainer.exploring(), count, rng)
            trainer.learn(
                episodes, self._reward, steps, rng, imagined=self._in_hindsight(episodes, rng)
            )
            due = sum(trainer.steps >= share * steps for share in _CANDIDATES) - len(candidates)
            candidates += [read_variables(self.nets.actor)] * due
        return trainer.losses, candidates

    def _in_hindsight(self, episodes: list[Episode], rng: Rng) -> list[Episode]:
        """The same motion, as if its goal had been one that it achieved after its first third."""
        spec = self.learner.spec
        relabelled = []
        for each in episodes if spec.goal_dim else ():
            states = each.states.copy()
            states[:, spec.desired] = rng.choice(states[len(each) // 3 :, spec.achieved])
            relabelled.append(replace(each, states=states))
        return as_if_by(self.trainer.start, relabelled)

    def _reward(self, features: np.ndarray) -> np.ndarray:
        if self.nets.settings.reward == "constant":
            return np.zeros(len(features))
        return REWARD_SCALE * (self.nets.belief(features) - 0.5)


def clearly_best(scores: list[np.ndarray]) -> int:
    """The best of these [episodes, measures] scores on the same scenes; or else the first.

    It must lead the first by `_SIGMAS` standard errors in every measure.
    """
    count = min(map(len, scores))
    if count < 2:
        return 0
    gains = np.array([each[:count] - scores[0][:count] for each in scores])
    least = gains.mean(axis=1) - _SIGMAS * gains.std(axis=1, ddof=1) / np.sqrt(count)
    return int(np.argmax(least.min(axis=1)))
