"""Training a residual on a transferred policy, from a discriminator's reward."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dail.controllers.behaviours import Acting, Behaviour, Decide
from dail.controllers.interface import Controller
from dail.core.episodes import Episode, count_steps
from dail.core.specs import Spec
from dail.nn.block import Block
from dail.nn.fitting import BLOCK, batches
from dail.nn.placeholders import feed, get_ddpg_ph, shapes_of
from dail.rl.residual.controller import Geometry, Residual
from dail.rl.residual.graph import ResidualNets, as_transition, residual_steps

REWARD_SCALE = 0.2  # against the penalty on changing the action
_BLOCKS, _BATCH = 3, 128  # in a block, the critics get two updates to one
_FAR_AHEAD = 0.9  # at this accuracy the discriminator rests, or its reward would be all zeros
_BLUR = 0.1  # of each column's spread; it keeps the reward smooth

Read = Callable[[np.ndarray], np.ndarray]
Features = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of states and their next states


class ResidualTrainer:
    """Trains `nets` on top of `start`. The residual sees `geometry` and `history` past actions."""

    def __init__(
        self, nets: ResidualNets, spec: Spec, start: Controller, geometry: Geometry, history: int
    ) -> None:
        self.nets, self.spec, self.start = nets, spec, start
        self.geometry, self.history = geometry, history
        self.replay: dict[str, np.ndarray] = {}
        self.losses: dict[str, float] = {}
        self.steps = 0

    def controller(self) -> Residual:
        """The policy as it is now."""
        past = self.history * self.nets.actions
        return Residual(self.start, self.geometry, self.nets.actor.export(), past)

    def exploring(self) -> Behaviour:
        """The behaviour whose episodes `learn` takes."""
        return _Exploring(self.controller(), self.nets.settings.noise)

    def prepare(self, real: np.ndarray, features: Features) -> None:
        """The discriminator will tell the expert's `real` rows from `features` of our steps."""
        self.real, self.features = real, features
        self.ph = get_ddpg_ph({"learner": shapes_of(self.spec)})["learner"]
        compiled = residual_steps(self.nets, self.ph)
        self.improve = Block(compiled["disc_critic"], compiled["disc_critic"], compiled["actor"])
        self.discriminate = Block(compiled["discriminator"])
        self.nets.discriminator.prepare(as_transition(real))

    def learn(
        self,
        episodes: Sequence[Episode],
        reward: Read,
        total: int,
        rng: np.random.Generator,
        blocks: int = _BLOCKS,
        imagined: Sequence[Episode] = (),
    ) -> None:
        """One cycle of updates, of a training of `total` steps. `reward` reads the features.

        The critics also learn from `imagined` episodes, and the discriminator does not.
        """
        nets = self.nets
        settings = self.nets.settings
        rows = self._rows([*episodes, *imagined])
        rows["happened"] = np.arange(len(rows["view"])) < sum(map(_counted, episodes))
        if not self.replay:
            nets.set_statistics(rows["view"])
        self.replay = replay = {
            key: np.concatenate([self.replay.get(key, new[:0]), new]) for key, new in rows.items()
        }
        self.steps += count_steps(episodes)

        ahead = min(self.losses.get(f"{side}_accuracy", 0) for side in ("expert", "learner"))
        given = feed(self.ph, train_disc=np.full(BLOCK, ahead < _FAR_AHEAD or nets.is_penalised))
        for side, rows_of in (
            ("real", self.real),
            ("fake", replay["features"][replay["happened"]]),
        ):
            drawn = batches({side: rows_of}, _BATCH, rng)[side]
            given[side] = drawn + _BLUR * self.real.std(axis=0) * rng.standard_normal(drawn.shape)
        self.losses = self.discriminate(given)

        returns, last, fading = look_ahead(
            reward(replay["features"]), replay["left"], settings.return_steps, settings.discount
        )
        columns = {"view": replay["view"], "next_view": replay["next_view"][last]}
        columns |= feed(self.ph, disc_reward=returns, action=replay["action"])
        columns |= feed(self.ph, is_not_terminal=fading * replay["is_not_terminal"][last])
        nets.actor_optimiser.set_rate(min(1.0, 2.1 - 2 * self.steps / total))
        train_actor = np.full(BLOCK, self.steps > settings.critics_first)
        for _ in range(blocks):
            shape = BLOCK, _BATCH, nets.actions
            first, second = (
                batches(columns, _BATCH, rng)
                | {"noise": settings.noise * rng.standard_normal(shape)}
                for _ in range(2)
            )
            self.losses |= self.improve(first, second, second | {"train_actor": train_actor})

    def _rows(self, episodes: Sequence[Episode]) -> dict[str, np.ndarray]:
        residual = self.controller()
        history = self.history
        parts = []
        for each in episodes:
            padded = np.pad(each.actions, [(history, 0), (0, 0)])
            past = np.hstack(
                [padded[history - 1 - age :][: len(each) + 1] for age in range(history)]
            )
            view = residual.view(
                each.states, past, np.vstack([each.raw_actions, each.raw_actions[-1:]])
            )
            count = _counted(each)
            goes_on = np.append(np.ones(count - 1), not each.terminated)
            left = np.arange(count)[::-1]
            parts.append((view[:count], view[1 : count + 1], each.actions[:count], goes_on, left))
        keys = "view", "next_view", "action", "is_not_terminal", "left"
        rows = dict(zip(keys, map(np.concatenate, zip(*parts, strict=True)), strict=True))
        states = (rows[key][:, : self.spec.state_dim] for key in ("view", "next_view"))
        return rows | {"features": self.features(*states)}


def _counted(episode: Episode) -> int:
    """The transferred action is not known after a last step, so that counts only if it fell."""
    return len(episode) if episode.terminated else max(len(episode) - 1, 1)


def as_if_by(start: Controller, episodes: Sequence[Episode]) -> list[Episode]:
    """`episodes`, with what `start` would have done at each step as their `raw_actions`."""
    memory = start.memory(len(episodes))
    steps = []
    for index in range(max(map(len, episodes), default=0)):
        states = np.stack([each.states[min(index, len(each))] for each in episodes])
        action, memory = start.act(states, memory)
        steps.append(action)
    actions = np.array(steps, np.float32)
    return [replace(e, raw_actions=actions[: len(e), lane]) for lane, e in enumerate(episodes)]


def look_ahead(
    rewards: np.ndarray, left: np.ndarray, steps: int, discount: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """n-step returns, from [N] `rewards` and the rows that are `left` in each one's episode.

    Also returns the last row in each sum, and the discount that its reward got.
    """
    rows = np.arange(len(rewards))
    ahead = np.minimum(left, steps - 1)
    terms = [
        discount**age * (age <= ahead) * rewards.take(rows + age, mode="clip")
        for age in range(steps)
    ]
    return np.sum(terms, axis=0), rows + ahead, discount**ahead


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
