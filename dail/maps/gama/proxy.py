"""The proxy task in one domain: its policy, its episodes, and the models fitted to them."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np

from dail.control.body_fit import BodyFit
from dail.control.gripper.linear import gripper_action, moves_fingers
from dail.control.reference import Reaching, Retargeting, Stepping
from dail.controllers.actor import Actor
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.controllers.network import Network
from dail.core.episodes import Episode, count_steps, hold_out, transitions
from dail.core.seeding import Rng
from dail.envs.rewards import GoalReward
from dail.evaluation.motion import effector_paths
from dail.evaluation.scores import probe
from dail.nn.fitting import fit_dynamics, fit_regressor
from dail.nn.placeholders import CompGraph
from dail.rl.ddpg.agent import DDPGAgent
from dail.rl.ddpg.cloning import fit_clone
from dail.rl.loop import train
from dail.robots.proxy import ReachingRobot, WanderingRobot, reach_states
from dail.sampling.sampler import Sampler
from dail.sampling.viewed import viewed

_NOISE = 0.1
_EPISODE_STEPS = 25  # reaching is over by then; the rest would be standing still


@dataclass(frozen=True)
class ProxyTask:
    """Each part is fitted when it is first asked for, and stored in the domain's save group.

    Attributes:
        body: The robot, with its play and its body controller.
        compgraph: Holds the domain's networks, all trainable.
        steps: Of proxy episodes.
    """

    body: BodyFit
    compgraph: CompGraph
    steps: int

    @property
    def name(self) -> str:
        """The domain's."""
        return self.body.robot.domain.name

    def policy(self) -> tuple[Actor, int]:
        """The memoryless proxy policy, and the steps that DDPG took for it."""
        nets = self.compgraph.graph[self.name]["policy"]
        settings = self.body.robot.settings

        def fit(rng: Rng) -> int:
            if self._by_ddpg:
                return self._train_ddpg()
            fit_clone(self.compgraph, self.name, transitions(self.episodes()), settings.clone, rng)
            return 0

        steps = self.body.robot.fitted("policy", nets, fit)
        return nets.export(), steps

    def dynamics(self) -> None:
        """Fit the domain's model on its play and its proxy episodes."""
        robot = self.body.robot

        def fit(rng: Rng) -> None:
            data = transitions(self.play() + hold_out(self.episodes())[0])
            fit_dynamics(self.compgraph, self.name, data, robot.settings.model, rng)

        robot.fitted("dynamics", self.compgraph.graph[self.name]["dynamics"], fit)

    def readout(self) -> Network:
        """Where the effector is, from an observation that may hold only joint angles."""
        robot = self.body.robot
        model = self.compgraph.graph[self.name]["readout"]
        spec = robot.domain.proxy_layout.spec

        def fit(rng: Rng) -> None:
            state = transitions(self.play() + self.episodes()).state
            observation = state[:, : spec.observation_dim]
            fit_regressor(model, observation, state[:, spec.achieved], robot.settings.model, rng)

        robot.fitted("readout", model, fit)
        return model.net.export()

    def episodes(self) -> list[Episode]:
        """Episodes of the proxy task, with goals in the expert's frame."""

        def collect(rng: Rng) -> list[Episode]:
            behaviour = Acting(self._teacher(), self._noise())
            # Under a policy from DDPG, spare joints drift on, and f must know those poses too.
            drifts = self._by_ddpg and self.body.robot.layout.position_dim == 3
            horizon = None if drifts else _EPISODE_STEPS
            found = self._sampler().steps(behaviour, self.steps, rng, horizon=horizon)
            return self._in_experts_frame(found)

        return self.body.robot.episodes("proxy", collect)

    def play(self) -> list[Episode]:
        """The robot's play, in the proxy task's columns."""
        layout = self.body.robot.layout

        def as_reaching(states: np.ndarray) -> np.ndarray:
            anywhere = np.zeros((len(states), layout.position.size))
            return reach_states(states, layout.spec, layout.position_columns, anywhere)

        return self._in_experts_frame(
            viewed(self.body.play(), as_reaching if layout.has_effector else None)
        )

    def learner_steps(self) -> int:
        """Every step that the proxy task took of this robot."""
        return count_steps(self.episodes()) + (self.policy()[1] if self._by_ddpg else 0)

    def _in_experts_frame(self, episodes: list[Episode]) -> list[Episode]:
        return viewed(episodes, self.body.robot.domain.proxy_layout.shared)

    @property
    def _by_ddpg(self) -> bool:
        return self.body.robot.settings.proxy_policy == "ddpg"

    @property
    def _wanders(self) -> bool:
        """Whether the goal keeps moving. In space, reaching fixed goals teaches g too little."""
        robot = self.body.robot
        return not (robot.domain.proxy_sampler or self._by_ddpg) and robot.layout.position_dim == 3

    def _noise(self) -> np.ndarray:
        """[action_dim]. The fingers open and close at random, if the expert's can."""
        robot, expert = self.body.robot, self.body.expert
        noise = np.full(robot.spec.action_dim, _NOISE)
        for ours, theirs in zip(robot.layout.limbs, expert.layout.limbs, strict=True):
            if ours.has_gripper and moves_fingers(theirs, expert.random_episodes):
                noise[gripper_action(ours, self.body.play())] = 1
        return noise

    def _teacher(self) -> Controller:
        if self._by_ddpg:
            return self.policy()[0]
        layout = self.body.robot.domain.proxy_layout
        return Retargeting(
            (Stepping if self._wanders else Reaching)(layout.goal), self.body.controller_for(layout)
        )

    def _sampler(self) -> Sampler:
        """The `proxy` environment, or reaching for places where the expert's effector has been."""
        domain = self.body.robot.domain
        if domain.proxy_sampler:
            return domain.proxy_sampler
        layout = domain.layout
        change = layout.frame.affine(layout.position_dim)
        expert = self.body.expert
        places = np.concatenate(effector_paths(expert.layout, expert.demonstrations))
        points = places.reshape(-1, layout.position_dim) - change.offset
        points = (points @ np.linalg.inv(change.matrix)).reshape(places.shape)
        kind = WanderingRobot if self._wanders else ReachingRobot
        return domain.live.wrapped(partial(kind, effector=layout.position_columns, points=points))

    def _train_ddpg(self) -> int:
        robot = self.body.robot
        settings = robot.settings
        steps = settings.data.proxy_training
        sampler = self._sampler()
        example = probe(sampler)
        reward = None
        if robot.layout.has_effector or example.states[:, sampler.spec.achieved].any():
            reward = GoalReward(sampler.robot.idle_env(), sampler.name, sampler.spec, example)
        else:  # with no achieved goal to relabel by, the environment's own rewards must do
            dense = settings.ddpg.model_copy(update={"relabel": 0})
            settings = settings.model_copy(update={"ddpg": dense})
        agent = DDPGAgent(self.compgraph, self.name, sampler, settings, steps, example, reward)
        folder = robot.stages.folder / "proxy-training" / self.name
        progress = train(agent, sampler, folder, settings, steps, 0.98, time.monotonic())
        return len(example) + progress.steps + progress.validation_steps
