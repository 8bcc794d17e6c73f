"""DDPG with hindsight relabelling (Andrychowicz et al. 2017), one cycle at a time.

- The discount is 1 - 1.5 / horizon, between 0.9 and 0.99. A time limit is not a termination.
- Rewards are moved into [-1, 0], so that -1/0, 0/+1 and dense ones behave alike. An episode that
  terminates without success is charged the worst reward for all time, or ending it would pay.
- Steps after which the achieved goal moves are sampled 11 times as often, and steps before a rare
  rise, such as a lift, up to 60 times more.
- A hand, with over eight motors and eight numbers in its goal, has almost no action penalty. Its
  actor also descends the distance that a learned model expects after the step.

Collection and learning overlap: one thread steps the environments with the last cycle's actor while
another updates it. `--workers N` collects in N processes instead, for slow simulators on machines
with cores to spare.
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from dail.config import TrainSettings
from dail.controllers.actor import Actor, with_goal_error
from dail.controllers.behaviours import Acting, Held
from dail.core.episodes import Episode, count_steps
from dail.envs.rewards import GoalReward
from dail.nn.block import Block, Feed
from dail.nn.placeholders import CompGraph, feed
from dail.rl.ddpg.graph import ActorCritic
from dail.robots.planar import PlanarRobot
from dail.sampling.moments import Moments
from dail.sampling.replay import ReplayBuffer, Sample
from dail.sampling.sampler import Sampler

ROUNDS = 40  # in a block; each is two critic updates and one actor update
_ENOUGH_MOVES = 30


class DDPGUpdates:
    """The update block of one domain's actor and critic. `reward` names the placeholder."""

    def __init__(self, compgraph: CompGraph, domain: str, reward: str = "reward") -> None:
        targets = compgraph.targets[domain]
        critic = targets["critic" if reward == "reward" else "disc_critic"]
        self.ph, self.reward = compgraph.ph[domain], reward
        self.block = Block(critic, critic, targets["actor"])

    def __call__(self, sample: Sample) -> dict[str, float]:
        """Run a block on 2 * ROUNDS batches."""
        return self.block(*self._feeds(sample))

    def compile(self, batch_size: int) -> None:
        """Compile the block before there is anything to learn from."""
        rows, width = 2 * ROUNDS * batch_size, self.ph["action"].shape[1]
        state, zeros = np.zeros((rows, self.ph["state"].shape[1])), np.zeros(rows)
        blank = Sample(state, np.zeros((rows, width)), zeros, state, zeros > 0, zeros > 0)
        self.block.compile(*self._feeds(blank))

    def _feeds(self, sample: Sample) -> tuple[Feed, Feed, Feed]:
        columns = {
            "state": sample.state,
            "action": sample.action,
            self.reward: sample.reward,
            "next_state": sample.next_state,
            "is_not_terminal": (~sample.terminated).astype(np.float32),
        }
        halves = {key: v.reshape(2, ROUNDS, -1, *v.shape[1:]) for key, v in columns.items()}
        first, second = (feed(self.ph, **{k: v[i] for k, v in halves.items()}) for i in (0, 1))
        return first, second, second


class DDPGAgent:
    """Collects with the last cycle's actor while the next one trains."""

    def __init__(
        self,
        compgraph: CompGraph,
        domain: str,
        sampler: Sampler,
        settings: TrainSettings,
        steps: int,
        example: Episode,
        reward: GoalReward | None,
    ) -> None:
        self.nets: ActorCritic = compgraph.graph[domain]["policy"]
        self.sampler = sampler
        spec = sampler.spec
        self.settings = settings.ddpg
        self.updates = DDPGUpdates(compgraph, domain)
        cheap_steps = isinstance(sampler.robot, PlanarRobot)
        self.cycle_steps = (3200 if cheap_steps else 800) * self.settings.action_repeat
        self.updates_per_step = self.settings.updates_per_step or (0.25 if cheap_steps else 1.0)
        self.buffer = ReplayBuffer(spec, min(steps, self.settings.buffer_size), example, reward)
        self.moments = Moments(spec.state_dim + spec.goal_dim)
        self.warmup_steps = min(self.settings.warmup_steps, steps // 4)
        self.moves, self.pending_updates = 0, 0.0
        self.reward_range = np.zeros(0)

    def controller(self) -> Actor:
        """The present actor in NumPy."""
        return self.nets.export()

    def cycle(
        self, steps_left: int, progress: float, rng: np.random.Generator
    ) -> tuple[list[Episode], dict[str, float]]:
        """Collect a cycle's steps while updating on the earlier ones. `progress` is from 0 to 1."""
        settings, repeat = self.settings, self.settings.action_repeat
        learning = self.buffer.added > 0 and (
            self.buffer.added * repeat >= self.warmup_steps or self.moves >= _ENOUGH_MOVES
        )
        random_share = settings.random_actions if learning else 1.0
        behaviour = Held(Acting(self.controller(), settings.noise, random_share), repeat)
        collecting, updating = rng.spawn(2)
        with ThreadPoolExecutor(1) as thread:  # XLA and MuJoCo both release the interpreter
            update = (
                thread.submit(self._update, progress, updating)
                if learning
                else thread.submit(self.updates.compile, settings.batch_size)
            )
            episodes = self.sampler.steps(behaviour, self.cycle_steps, collecting, limit=steps_left)
            losses = update.result() or {}
        self.moves += sum(self.buffer.add(episode.every(repeat)) for episode in episodes)
        self.pending_updates += self.updates_per_step * count_steps(episodes) / repeat
        states = np.concatenate([episode.states for episode in episodes])
        self.moments.add(with_goal_error(states, self.sampler.spec.goal_dim))
        # Without the floor, an object that has hardly moved yet saturates its inputs when it does.
        self.nets.set_statistics(self.moments.mean, np.maximum(self.moments.std, 0.01))
        return episodes, losses

    def arrays(self) -> dict[str, np.ndarray]:
        """The replay buffer, the running moments and the counters."""
        return self.buffer.arrays() | {
            "moments": self.moments.sums,
            "counters": np.array([self.moves, self.pending_updates]),
            "reward_range": self.reward_range,
        }

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take over what `arrays` returned."""
        self.buffer.restore(arrays)
        self.moments.sums, self.reward_range = arrays["moments"], arrays["reward_range"]
        self.moves, self.pending_updates = int(arrays["counters"][0]), float(arrays["counters"][1])

    def _update(self, progress: float, rng: np.random.Generator) -> dict[str, float]:
        for optimiser in (self.nets.actor_optimiser, self.nets.critic_optimiser):
            optimiser.set_rate(float(np.interp(progress, [0.5, 1], [1, 0.1])))
        blocks, self.pending_updates = divmod(self.pending_updates, 2 * ROUNDS)
        losses: dict[str, float] = {}
        for _ in range(int(blocks)):
            rows = 2 * ROUNDS * self.settings.batch_size
            losses = self.updates(
                self._rescale(self.buffer.sample(rows, self.settings.relabel, rng))
            )
        return losses

    def _rescale(self, sample: Sample) -> Sample:
        """Put rewards in [-1, 0], so that one set of defaults fits -1/0, 0/+1 and dense ones.

        After that shift, ending an episode would look like a prize, so a failure is charged the
        worst reward for all time.
        """
        if not self.reward_range.size or not np.ptp(self.reward_range):
            seen = np.concatenate([self.reward_range, sample.reward])
            self.reward_range = np.array([seen.min(), seen.max()], np.float64)
        worst, best = self.reward_range.tolist()
        reward = (sample.reward - best) / ((best - worst) or 1.0)
        if weight := self.settings.closeness:
            spec, after = self.sampler.spec, sample.next_state
            way = np.linalg.norm(after[:, spec.desired] - after[:, spec.achieved], axis=1)
            farness = way / (way + self.buffer.usual_way + 1e-12)
            reward = (reward - weight * farness) / (1 + weight)
        forever = 1 / (1 - self.nets.discount)
        self.nets.value_range.assign(
            [forever * min(float(reward.min()), -1), forever * max(float(reward.max()), 0)]
        )
        return sample._replace(reward=np.where(sample.failed, -forever, reward).astype(np.float32))
