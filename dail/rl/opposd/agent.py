"""From recordings alone: improve on the policy that made them, or estimate another's return.

Unlike Liu et al. 2019, dail fits the ratio of
state distributions with a Poisson loss instead of a kernel, and clones the recorder to
get its action probabilities.
"""

from collections.abc import Sequence

import numpy as np

from dail.config import TrainSettings
from dail.controllers.actor import with_goal_error
from dail.controllers.stochastic import Stochastic
from dail.core.episodes import Episode, transitions
from dail.core.seeding import stream
from dail.core.specs import Spec
from dail.nn.block import Block
from dail.nn.fitting import BLOCK, batches, descend
from dail.nn.placeholders import shapes_of
from dail.rl.opposd.graph import OffPolicy, ratio_steps


class Offline:
    """Recordings with rewards, and a clone of their recorder."""

    def __init__(self, spec: Spec, episodes: Sequence[Episode], settings: TrainSettings) -> None:
        self.rng, self.settings = stream(settings.seed, "opposd"), settings.opposd
        self.nets = nets = OffPolicy(shapes_of(spec), settings, self.rng)
        self.steps = ratio_steps(nets)
        data = transitions(episodes)
        features = with_goal_error(data.state, spec.goal_dim)
        for head in (nets.recorder, nets.policy, nets.value, nets.ratio):
            head.set_statistics(features.mean(0), np.maximum(features.std(0), 0.01))
        self.first_states = np.stack([episode.states[0] for episode in episodes])
        going = np.ones(len(data.state), np.float32)
        going[np.cumsum([len(e) for e in episodes]) - 1] = [not e.terminated for e in episodes]
        self.columns = {
            "state": data.state,
            "action": data.action,
            "reward": np.concatenate([np.asarray(episode.rewards) for episode in episodes]),
            "next_state": data.next_state,
            "is_not_terminal": going,
        }
        self._run("clone", [nets.recorder_optimiser], self.settings.updates // 10, self.columns)
        self.recorder_surprise = (
            nets.recorder(data.state).negative_log_probability(data.action).numpy()
        )

    def improve(self) -> tuple[Stochastic, dict[str, float]]:
        """The off-policy policy gradient, starting from the recorder's clone."""
        nets, updates = self.nets, self.settings.updates
        for own, cloned in zip(nets.policy.learned(), nets.recorder.learned(), strict=True):
            own.assign(cloned)
        reward = self.columns["reward"]
        scale = 10 * (1 - self.settings.discount) / (float(np.abs(reward).mean()) or 1.0)
        columns = self.columns | {
            "reward": reward * scale,
            "recorder_surprise": self.recorder_surprise,
        }
        block, optimisers = (
            Block(self.steps["improve"]),
            [nets.value_optimiser, nets.ratio_optimiser],
        )
        descend(
            block, [], updates // 5, lambda: self._draw(columns) | {"train_policy": np.zeros(BLOCK)}
        )
        optimisers.append(nets.policy_optimiser)
        losses = descend(
            block,
            optimisers,
            updates,
            lambda: self._draw(columns) | {"train_policy": np.ones(BLOCK)},
        )
        return nets.policy.export(), losses

    def estimate_return(self, policy: Stochastic) -> float:
        """The discounted return of sampling from `policy`. Leaves its ratio in `nets.ratio`."""
        nets, columns = self.nets, self.columns
        distribution = nets.policy.distribution(policy.parameters(columns["state"]))
        negative_log_prob = distribution.negative_log_probability(columns["action"]).numpy()
        rho = np.exp(
            np.minimum(self.recorder_surprise - negative_log_prob, np.log(self.settings.most_rho))
        )
        self._run("ratio", [nets.ratio_optimiser], self.settings.updates, columns | {"rho": rho})
        flow = nets.ratio(columns["state"]).numpy() * rho
        # The true flow f has E[f (1 - discount * is_not_terminal)] = 1 - discount: scale it so.
        leaving = 1 - self.settings.discount * columns["is_not_terminal"]
        return float(np.mean(flow * columns["reward"]) / np.mean(flow * leaving))

    def _draw(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        size = self.settings.batch_size
        return batches(columns, size, self.rng) | batches(
            {"first_state": self.first_states}, size, self.rng
        )

    def _run(
        self, step: str, optimisers: list, updates: int, columns: dict[str, np.ndarray]
    ) -> None:
        descend(Block(self.steps[step]), optimisers, updates, lambda: self._draw(columns))
