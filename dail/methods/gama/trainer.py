"""Training the maps of `gama` and `anchored` on unpaired proxy transitions."""

import math

import numpy as np
import tensorflow as tf

from dail.checkpoint import read_variables, write_variables
from dail.core.episodes import Transitions
from dail.methods.gama.discriminator import Transition
from dail.methods.gama.graph import Alignment
from dail.nn.block import Block, Feed
from dail.nn.fitting import BLOCK, batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD, IGNORED_INPUT_STD
from dail.nn.placeholders import DOMAINS, CompGraph, feed

_TRIAL_SHARE = 5
_FEW_JOINTS = 3
_ANCHORED_SHARE = 0.6  # of the updates: on such an arm, more gain nothing. gama needs them all
_LAST_WEIGHT = 0.1  # of `gen_weight`
_FAR_AHEAD, _WAITING = 0.9, 4  # above this accuracy, it takes one update in so many


def fit_alignment(
    compgraph: CompGraph,
    name: str,
    expert: Transitions,
    learner: Transitions,
    gen_weight: float,
    rng: np.random.Generator,
    unread: np.ndarray | None = None,
    held_out: tuple[Transitions, Transitions] | None = None,
) -> list[float]:
    """Train the alignment called `name`. Only the alignment's save group changes.

    f ignores the observation columns flagged `unread`. With `held_out` transitions of expert and
    learner, several starts are tried, and their cloning and dynamics losses on those are returned.
    """
    nets: Alignment = compgraph.graph["learner"][name]
    _prepare(nets, expert, learner, unread)
    real, own = _columns(compgraph, expert, learner)
    block, settings = Block(compgraph.targets["learner"][name]), nets.settings
    last: dict[str, float] = {}

    def draw(weight: float) -> Feed:
        # A discriminator that is far ahead gives the maps no gradient, so it waits for them.
        ahead = min(last.get(f"{side}_accuracy", 0) for side in DOMAINS) > _FAR_AHEAD
        switches = feed(
            compgraph.ph["learner"],
            is_training=np.ones(BLOCK, bool),
            train_disc=np.arange(BLOCK) % (_WAITING if ahead else 1) == 0,
            gen_weight=np.full(BLOCK, weight),
        )
        size = settings.batch_size
        return batches(real, size, rng) | batches(own, size, rng) | switches

    def run(given: Feed) -> dict[str, float]:
        last.update(block(given))
        return last

    optimisers = [nets.optimiser, nets.discriminator.optimiser]
    tries = settings.restarts if settings.restarts > 1 else 0
    each_try, updates = settings.updates // _TRIAL_SHARE or 1, settings.updates
    if nets.knows_effector and learner.action.shape[1] > _FEW_JOINTS:
        updates += tries * each_try  # its one start gets their updates: such an arm needs them
    elif nets.knows_effector:
        updates = math.ceil(_ANCHORED_SHARE * updates)
    starts = []
    for _ in range(tries if held_out else 0):
        nets.restart(rng)
        last.clear()
        descend(run, optimisers, each_try, lambda: draw(gen_weight))
        unseen = measure_alignment(compgraph, name, *held_out)  # type: ignore[misc]
        loss = unseen["cloning_loss"] + settings.dynamics * unseen["dynamics_loss"]
        starts.append((loss, read_variables(nets)))
    if starts:
        write_variables(nets, min(starts, key=lambda start: start[0])[1], "the best start")
    # The discriminator finds the right map, but where the robots differ it then bends that map.
    last_weight = 1 if nets.knows_effector else _LAST_WEIGHT  # an anchor holds it
    weights = iter(gen_weight * np.geomspace(1, last_weight, math.ceil(updates / BLOCK)))
    descend(run, optimisers, updates, lambda: draw(next(weights)))
    return [loss for loss, _ in starts]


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
    nets: Alignment, expert: Transitions, learner: Transitions, unread: np.ndarray | None
) -> None:
    observations = learner.state[:, : nets.size] * (1 if unread is None else ~unread)
    nets.state_map.inputs.fit(observations, IGNORED_INPUT_STD)
    nets.state_map.outputs.fit(
        expert.state[:, : nets.state_map.weights[-1].shape[1]], FIXED_OUTPUT_STD
    )
    if nets.action_map_sees_observation:
        scaler, actions = nets.state_map.inputs, (expert.action.shape[1], 0)
        nets.action_map.inputs.set(
            np.pad(scaler.mean.numpy(), actions),
            np.pad(scaler.std.numpy(), actions, constant_values=0.5),
        )
    nets.discriminator.prepare(Transition(expert.state, expert.raw_action, expert.next_state))
