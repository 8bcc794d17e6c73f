"""Fine-tuning: a residual on the transferred policy, rewarded by a discriminator alone."""

from itertools import combinations
from typing import Any, cast

import numpy as np

from dail.checkpoint import read_variables, restore_variables, write_variables
from dail.core.episodes import Episode, count_steps, transitions
from dail.core.seeding import stream
from dail.core.storage import load_arrays
from dail.methods import Fitted
from dail.methods.gama import anchored
from dail.methods.gama.controller import Geometry, Mapped, Residual
from dail.methods.gama.residual_graph import ResidualNets, as_transition, residual_steps
from dail.methods.workspace import Rng, Workspace
from dail.nn.block import Block
from dail.nn.fitting import BLOCK, batches
from dail.nn.placeholders import feed, get_ddpg_ph, shapes_of
from dail.policies.behaviours import Acting, Behaviour, Decide
from dail.policies.network import Affine, Controller, side_by_side
from dail.rl.ddpg.graph import ActorCritic
from dail.scenarios.layout import Layout

_CYCLE_STEPS, _BLOCKS, _BATCH = 2000, 3, 128  # in a block, the critics get two updates to one
_REWARD_SCALE = 0.2  # against the penalty on changing the action
_FAR_AHEAD = 0.9  # at this accuracy the discriminator rests, or its reward would be all zeros
_BLUR = 0.1  # of each column's spread; it keeps the reward smooth
_CANDIDATES = (0.5, 0.75, 1.0)  # shares of the training
_CHOOSING = 0.2  # of the steps
_SIGMAS = 2.0
_HISTORY = 3  # actions


def fit(work: Workspace) -> Fitted:
    """Fine-tune `anchored`'s policy."""
    return finetune(work, cast(Mapped, anchored.fit(work).controller))


def finetune(work: Workspace, start: Mapped) -> Fitted:
    """Improve `start`, or keep it where no later policy clearly looks more like the expert."""
    spec, geometry = work.learner.spec, scene_geometry(work.learner.layout)
    path, rng = work.path(work.learner, "finetuned"), stream(work.settings.seed, "residual")
    if path.exists() and "kept" not in load_arrays(path)[1]:  # the first release trained an actor
        released = ActorCritic(shapes_of(spec), work.settings, rng)
        diagnosis = restore_variables(path, released)
        return Fitted(released.export(), diagnosis)
    width = spec.state_dim + geometry.size + (1 + _HISTORY) * spec.action_dim
    nets = ResidualNets(width, geometry.size, spec.action_dim, work.settings, rng)
    tuning = _Tuning(work, start, geometry, nets)
    diagnosis = work.fitted(work.learner, "finetuned", nets, tuning.run)
    return Fitted(tuning.controller() if diagnosis["kept"] else start, diagnosis)


def scene_geometry(layout: Layout) -> Geometry:
    """The ways between effector, objects and goal, and any opening: alike in both domains."""
    size = layout.position_dim
    maps = layout.position, layout.objects, layout.goal
    places = side_by_side(*(each for each in maps if each.size % size == 0))
    points = [np.eye(places.size, size, -at, np.float32) for at in range(0, places.size, size)]
    ways = [after - before for before, after in combinations(points, 2)] or points
    matrix = np.hstack(ways)
    opening = [feature.read for feature in layout.followed[1:]]
    read = places.then(Affine(matrix, np.zeros(matrix.shape[1], np.float32)))
    return Geometry(side_by_side(read, *opening), len(ways), size)


class _Tuning:
    def __init__(self, work: Workspace, start: Controller, geometry: Geometry, nets: ResidualNets):
        self.work, self.start, self.geometry, self.nets = work, start, geometry, nets

    def controller(self) -> Residual:
        return Residual(
            self.start, self.geometry, self.nets.actor.export(), _HISTORY * self.nets.actions
        )

    def run(self, rng: Rng) -> dict[str, Any]:
        """Train, and leave the candidate that is kept in `nets`."""
        total, count = self.work.settings.finetune_steps, 1 + len(_CANDIDATES)
        each = int(_CHOOSING * total / count)
        losses, candidates = self._train(total - count * each, rng)
        seed = int(rng.integers(2**31))
        scores = [self._scores(self.start, each, seed)]
        for weights in candidates:
            write_variables(self.nets.actor, weights, "a candidate")
            scores.append(self._scores(self.controller(), each, seed))
        kept = clearly_best(scores)
        write_variables(self.nets.actor, candidates[kept - 1], "a candidate")
        means = [float(score[:, 0].mean()) if len(score) else None for score in scores]
        return losses | {"kept": kept, "beliefs": means}

    def _collect(self, behaviour: Behaviour, steps: int, rng: Rng) -> list[Episode]:
        return [each.motion_only() for each in self.work.learner.live.steps(behaviour, steps, rng)]

    def _scores(self, controller: Controller, steps: int, seed: int) -> np.ndarray:
        """[episodes, 2]: the discriminator's mean belief over each, and over its last quarter."""
        episodes = self._collect(Acting(controller), steps, np.random.default_rng(seed))
        beliefs = [self.nets.belief(self.geometry(each.states[1:])) for each in episodes]
        return np.reshape([[b.mean(), b[3 * len(b) // 4 :].mean()] for b in beliefs], (-1, 2))

    def _train(self, steps: int, rng: Rng) -> tuple[dict[str, float], list[dict]]:
        work, nets, settings = self.work, self.nets, self.nets.settings
        ph = get_ddpg_ph({"learner": shapes_of(work.learner.spec)})["learner"]
        compiled = residual_steps(nets, ph)
        improve = Block(compiled["disc_critic"], compiled["disc_critic"], compiled["actor"])
        discriminate = Block(compiled["discriminator"])
        real = scene_geometry(work.expert.layout)(transitions(work.demonstrations).next_state)
        nets.discriminator.prepare(as_transition(real))
        replay: dict[str, np.ndarray] = {}
        losses: dict[str, float] = {}
        candidates: list[dict] = []
        taken = 0
        while taken < steps:
            behaviour = _Exploring(self.controller(), settings.noise)
            episodes = self._collect(behaviour, min(steps - taken, _CYCLE_STEPS), rng)
            rows = self._rows(episodes)
            if not replay:
                nets.set_statistics(rows["view"])
            replay = {
                key: np.concatenate([replay.get(key, new[:0]), new]) for key, new in rows.items()
            }
            taken += count_steps(episodes)

            ahead = min(losses.get(f"{side}_accuracy", 0) for side in ("expert", "learner"))
            given = feed(ph, train_disc=np.full(BLOCK, ahead < _FAR_AHEAD))
            for side, rows_of in (("real", real), ("fake", replay["geometry"])):
                drawn = batches({side: rows_of}, _BATCH, rng)[side]
                given[side] = drawn + _BLUR * real.std(axis=0) * rng.standard_normal(drawn.shape)
            losses = discriminate(given)

            reward = _REWARD_SCALE * (nets.belief(replay["geometry"]) - 0.5)
            columns = {key: replay[key] for key in ("view", "next_view")}
            columns |= feed(ph, action=replay["action"], disc_reward=reward)
            nets.actor_optimiser.set_rate(min(1.0, 2.1 - 2 * taken / steps))
            train_actor = np.full(BLOCK, taken > settings.critics_first)
            for _ in range(_BLOCKS):
                shape = BLOCK, _BATCH, nets.actions
                first, second = (
                    batches(columns, _BATCH, rng)
                    | {"noise": settings.noise * rng.standard_normal(shape)}
                    for _ in range(2)
                )
                losses |= improve(first, second, second | {"train_actor": train_actor})
            due = sum(taken >= share * steps for share in _CANDIDATES) - len(candidates)
            candidates += [read_variables(nets.actor)] * due
        return losses, candidates

    def _rows(self, episodes: list[Episode]) -> dict[str, np.ndarray]:
        """Each step but an episode's last, after which the transferred action is not known."""
        residual, views = self.controller(), []
        for each in episodes:
            padded = np.pad(each.actions, [(_HISTORY, 0), (0, 0)])
            past = np.hstack([padded[_HISTORY - 1 - age :][: len(each)] for age in range(_HISTORY)])
            views.append(residual.view(each.states[:-1], past, each.raw_actions))
        pairs = [(view[:-1], view[1:]) if len(view) > 1 else (view, view) for view in views]
        before, after = map(np.concatenate, zip(*pairs, strict=True))
        actions = [each.actions[: max(len(each) - 1, 1)] for each in episodes]
        geometry = self.geometry(after[:, : self.work.learner.spec.state_dim])
        return {
            "view": before,
            "next_view": after,
            "action": np.concatenate(actions),
            "geometry": geometry,
        }


class _Exploring:
    """`residual` with noise. Its episodes' `raw_actions` are those of the policy underneath."""

    def __init__(self, residual: Residual, noise: float) -> None:
        self.residual, self.noise = residual, noise

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        transferred = Acting(self.residual.inner).start(count, rng)
        past = self.residual.memory(count)["actions"]

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal past
            given = transferred(states)[0]
            action = self.residual.corrected(states, past, given)
            noise = self.noise * rng.standard_normal(action.shape)
            action = np.clip(action + noise, -1, 1).astype(np.float32)
            past = np.hstack([action, past])[:, : past.shape[1]]
            return action, given

        return decide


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
