"""Training the maps of `gama` and `anchored` on unpaired proxy transitions."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from dail.checkpoint import read_variables, write_variables
from dail.core.episodes import Transitions
from dail.maps.alignment.graph import Alignment
from dail.maps.alignment.timing import best_ratio
from dail.nn.block import Block, Feed
from dail.nn.discriminator import Transition
from dail.nn.fitting import BLOCK, batch_rows, batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD, IGNORED_INPUT_STD
from dail.nn.placeholders import DOMAINS, CompGraph, feed

_TRIAL_SHARE = 5
_ANCHORED_SHARE = 0.4  # of the updates: on such an arm, more gain nothing. gama needs them all
_BATCH_SHARE = 0.25  # of the batch: on such an arm, as good in two fifths of the time
_START_RATE = 4  # times the learning rate. At 1, up to five starts in six end in a false minimum
_LAST_WEIGHT = 0.1  # of `gen_weight`
_POSE = 0.5  # of its spread; a column that changes more in a step is a speed, or noise
_WHEN_LARGE = 0.1  # of `gen_weight`; such arms never move alike, and the discriminator bends f
_TIMED = 256  # states, on which the ratio of the steps is found
_FAR_AHEAD, _WAITING = 0.9, 4  # above this accuracy, it takes one update in so many


class Start(NamedTuple):
    """A short try from new weights: its held-out `loss`, its `variables`, its `last` losses."""

    loss: float
    variables: dict[str, np.ndarray]
    last: dict[str, float]


class MapTrainer:
    """Trains the alignment called `name`. Only the alignment's save group changes.

    f ignores the observation columns flagged `unread`, and g the expert's `unread_actions`.
    Starts are judged on the `held_out`
    transitions of expert and learner; without those, there is a single one. Unless both robots
    step at the `same_rate`, the ratio of their steps is found again after every block of updates.
    """

    def __init__(
        self,
        compgraph: CompGraph,
        name: str,
        expert: Transitions,
        learner: Transitions,
        gen_weight: float,
        unread: np.ndarray | None = None,
        held_out: tuple[Transitions, Transitions] | None = None,
        unread_actions: Sequence[int] = (),
        same_rate: bool = True,
    ) -> None:
        self.nets: Alignment = compgraph.graph["learner"][name]
        self.compgraph, self.name, self.held_out = compgraph, name, held_out
        self.gen_weight = gen_weight * (_WHEN_LARGE if self.nets.is_large else 1)
        settings = self.nets.settings
        _prepare(self.nets, expert, learner, unread, unread_actions)
        self._columns = _columns(compgraph, expert, learner)
        self._block = Block(compgraph.targets["learner"][name], name=name)
        self._timed = None if same_rate else learner.state[:: -(-len(learner.state) // _TIMED)]
        self._last: dict[str, float] = {}
        self._each_try = settings.updates // _TRIAL_SHARE or 1
        self._updates = settings.updates
        is_small = not self.nets.is_large
        self._batch_size = math.ceil(settings.batch_size * (_BATCH_SHARE if is_small else 1))
        if not is_small:
            self._updates += settings.tries * self._each_try  # such an arm needs those too
        elif self.nets.knows_effector:
            self._updates = math.ceil(_ANCHORED_SHARE * settings.updates)

    def fit(self, rng: np.random.Generator, tried: Mapping[int, Start] = {}) -> list[float]:
        """Go on from the best start, and return the loss of each. Some may have been `tried`."""
        starts = []
        for index in range(self.nets.settings.tries if self.held_out else 0):
            if index in tried:
                self.skip_start(rng)
            starts.append(tried.get(index) or self.try_start(rng))
        if starts:
            self._last = starts[-1].last
            write_variables(
                self.nets, min(starts, key=lambda s: s.loss).variables, "the best start"
            )
        # The discriminator finds the right map, but where the robots differ it then bends that map.
        # An anchor keeps it straight; and with no goals, little else would hold it.
        last_weight = _LAST_WEIGHT if self.nets.has_goals and not self.nets.knows_effector else 1
        self._descend(np.geomspace(1, last_weight, math.ceil(self._updates / BLOCK)), rng)
        return [start.loss for start in starts]

    def try_start(self, rng: np.random.Generator) -> Start:
        """Draw new weights, train them briefly, and judge them by cloning and dynamics losses."""
        self.nets.restart(rng)
        self._last = {}
        self._descend(np.ones(math.ceil(self._each_try / BLOCK)), rng, _START_RATE)
        unseen = measure_alignment(self.compgraph, self.name, *self.held_out)  # type: ignore[misc]
        loss = unseen["cloning_loss"] + self.nets.settings.dynamics * unseen["dynamics_loss"]
        return Start(loss, read_variables(self.nets), self._last)

    def skip_start(self, rng: np.random.Generator) -> None:
        """Draw from `rng` what `try_start` would."""
        self.nets.first_weights(rng)
        for _ in range(math.ceil(self._each_try / BLOCK)):
            for columns in self._columns:
                batch_rows(columns, self._batch_size, rng)

    def _retime(self) -> None:
        if self._timed is None:
            return
        ratio, graph = self.nets.time_ratio.value, self.compgraph.graph
        ratio.assign(1.0)
        step = self.nets.imagine(graph, tf.constant(self._timed, tf.float32)).fake
        model = graph["expert"]["dynamics"]
        ends = step.next_state, model.predict(step.state, step.action)
        ratio.assign(best_ratio(*((end - step.state)[:, : model.size].numpy() for end in ends)))

    def _descend(self, shares: np.ndarray, rng: np.random.Generator, rate: float = 1) -> None:
        """One block of updates for each of these `shares` of the adversarial weight."""
        weights = iter(self.gen_weight * shares)

        def draw() -> Feed:
            # A discriminator that is far ahead gives the maps no gradient, so it waits for them.
            ahead = min(self._last.get(f"{side}_accuracy", 0) for side in DOMAINS) > _FAR_AHEAD
            switches = feed(
                self.compgraph.ph["learner"],
                is_training=np.ones(BLOCK, bool),
                train_disc=np.arange(BLOCK) % (_WAITING if ahead else 1) == 0,
                gen_weight=np.full(BLOCK, next(weights)),
            )
            real, own = (batches(columns, self._batch_size, rng) for columns in self._columns)
            return real | own | switches

        def run(given: Feed) -> dict[str, float]:
            self._retime()
            self._last = self._block(given)
            return self._last

        optimisers = [self.nets.optimiser, self.nets.discriminator.optimiser]
        descend(run, optimisers, len(shares) * BLOCK, draw, rate)


def measure_alignment(
    compgraph: CompGraph, name: str, expert: Transitions, learner: Transitions
) -> dict[str, float]:
    """The losses and the discriminator's accuracies, on data that training did not see."""
    real, own = _columns(compgraph, expert, learner)
    rows = min(len(expert.state), len(learner.state))
    step = compgraph.targets["learner"][f"{name}_error"]
    inputs = (tf.constant((real | own)[s.name][:rows], s.dtype) for s in step.input_signature)
    losses = step.python_function(*inputs)  # compiling takes longer than these few calls
    return {key: float(value) for key, value in losses.items()}


def _columns(compgraph: CompGraph, expert: Transitions, learner: Transitions) -> tuple[dict, dict]:
    ph = compgraph.ph
    real = feed(
        ph["expert"], state=expert.state, raw_action=expert.raw_action, next_state=expert.next_state
    )
    return real, feed(ph["learner"], state=learner.state, raw_action=learner.raw_action)


def _prepare(
    nets: Alignment,
    expert: Transitions,
    learner: Transitions,
    unread: np.ndarray | None,
    unread_actions: Sequence[int],
) -> None:
    observations = learner.state[:, : nets.size] * (1 if unread is None else ~unread)
    nets.state_map.inputs.fit(observations, IGNORED_INPUT_STD)
    nets.state_map.outputs.fit(
        expert.state[:, : nets.state_map.weights[-1].shape[1]], FIXED_OUTPUT_STD
    )
    if nets.action_map_sees_observation:
        scaler = nets.state_map.inputs
        spread = np.full(expert.action.shape[1], 0.5)
        spread[list(unread_actions)] = IGNORED_INPUT_STD
        nets.action_map.inputs.set(np.r_[0 * spread, scaler.mean], np.r_[spread, scaler.std])
    if nets.is_large and not nets.knows_effector:
        # Given speeds, f would show a lagging hand where it will be, and not where its load is.
        changes = (learner.next_state - learner.state)[:, : nets.size]
        is_pose = changes.std(axis=0) < _POSE * observations.std(axis=0)
        nets.state_map.inputs.fit(observations * is_pose, IGNORED_INPUT_STD)
    nets.discriminator.prepare(Transition(expert.state, expert.raw_action, expert.next_state))
