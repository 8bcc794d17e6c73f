"""PPO's cycle: collect whole episodes, estimate advantages, take a few epochs."""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy
import tensorflow as tf

from dail.controllers.actor import with_goal_error
from dail.controllers.stochastic import Stochastic
from dail.core.episodes import Episode, transitions
from dail.nn.block import Block, rows_spec
from dail.nn.placeholders import CompGraph
from dail.rl.ppo.graph import PolicyAndValue
from dail.sampling.moments import Moments
from dail.sampling.sampler import Sampler

_BLOCK = 8  # batches


def discounted_sums(values: np.ndarray, discount: float) -> np.ndarray:
    """At each step, its value plus the discounted values after it."""
    return scipy.signal.lfilter([1], [1, -discount], values[::-1])[::-1]


def advantages(
    rewards: np.ndarray, values: np.ndarray, terminated: bool, discount: float, decay: float
) -> np.ndarray:
    """Generalised advantage estimates for T rewards and T + 1 values. A time limit bootstraps."""
    after = np.append(values[1:-1], 0.0 if terminated else values[-1])
    return discounted_sums(rewards + discount * after - values[:-1], discount * decay)


class PPOAgent:
    """Trains one domain's policy and value in `compgraph` on episodes from `sampler`."""

    def __init__(self, compgraph: CompGraph, domain: str, sampler: Sampler) -> None:
        self.nets: PolicyAndValue = compgraph.graph[domain]["policy"]
        self.sampler, self.settings, spec = sampler, self.nets.settings, sampler.spec
        self.block = Block(compgraph.targets[domain]["ppo"])
        self.discount = self.settings.discount or float(np.clip(1 - 2.5 / spec.horizon, 0.9, 0.99))
        self.features, self.returns = Moments(spec.state_dim + spec.goal_dim), Moments(1)
        self._assess = tf.function(
            lambda state: (self.nets.policy(state).parameters, self.nets.value(state)),
            input_signature=[rows_spec("state", spec.state_dim)],
            autograph=False,
        )

    def controller(self) -> Stochastic:
        """The present policy in NumPy."""
        return self.nets.policy.export()

    def cycle(
        self, steps_left: int, progress: float, rng: np.random.Generator
    ) -> tuple[list[Episode], dict[str, float]]:
        """Collect a cycle's episodes, and take the epochs on them. `progress` is from 0 to 1."""
        settings, nets = self.settings, self.nets
        episodes = self.sampler.steps(
            self.controller(), settings.cycle_steps, rng, limit=steps_left
        )
        if not self.features.sums.any():  # the first policy ignores its input, so this is harmless
            self._standardise(episodes)
        columns = self._columns(episodes)
        for optimiser in (nets.policy_optimiser, nets.value_optimiser):
            optimiser.set_rate(1 - progress if settings.anneal else 1.0)
        nets.within_kl.assign(1.0)
        rows, size = len(columns["state"]), _BLOCK * settings.batch_size
        order = np.concatenate([rng.permutation(rows) for _ in range(settings.epochs)])
        for chosen in np.resize(
            order, (max(1, round(len(order) / size)), _BLOCK, settings.batch_size)
        ):
            losses = self.block({name: column[chosen] for name, column in columns.items()})
            if not nets.within_kl.numpy():
                break
        self._standardise(episodes)
        return episodes, losses

    def arrays(self) -> dict[str, np.ndarray]:
        """The running moments of the inputs and of the returns."""
        return {"features": self.features.sums, "returns": self.returns.sums}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `arrays` returned."""
        self.features.sums, self.returns.sums = arrays["features"], arrays["returns"]

    def _standardise(self, episodes: Sequence[Episode]) -> None:
        states = np.concatenate([episode.states for episode in episodes])
        self.features.add(with_goal_error(states, self.sampler.spec.goal_dim))
        for head in (self.nets.policy, self.nets.value):
            head.set_statistics(self.features.mean, np.maximum(self.features.std, 0.01))

    def _columns(self, episodes: Sequence[Episode]) -> dict[str, np.ndarray]:
        """Values are in units of the returns' spread, so no setting depends on the reward's."""
        rewards = [np.asarray(episode.rewards) for episode in episodes]
        self.returns.add(
            np.concatenate([discounted_sums(r, self.discount) for r in rewards])[:, None]
        )
        scale = float(self.returns.std[0]) or 1.0
        states = np.concatenate([episode.states for episode in episodes])
        parameters, values = (each.numpy() for each in self._assess(states))
        ends = np.cumsum([len(episode) + 1 for episode in episodes])
        advantage = np.concatenate(
            [
                advantages(
                    r / scale, v, episode.terminated, self.discount, self.settings.gae_lambda
                )
                for episode, r, v in zip(
                    episodes, rewards, np.split(values, ends[:-1]), strict=True
                )
            ]
        )
        data, old_value = transitions(episodes), np.delete(values, ends - 1)
        return {
            "state": data.state,
            "action": data.action,
            "advantage": (advantage - advantage.mean()) / (advantage.std() + 1e-8),
            "value_target": advantage + old_value,
            "old_parameters": np.delete(parameters, ends - 1, axis=0),
            "old_value": old_value,
        }
