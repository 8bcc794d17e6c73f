"""Training the maps of `gama` and `anchored` on unpaired proxy transitions."""

import numpy as np

from dail.core.episodes import Transitions
from dail.methods.gama.discriminator import Transition
from dail.methods.gama.graph import Alignment
from dail.nn.block import Block
from dail.nn.fitting import BLOCK, batches, descend
from dail.nn.mlp import FIXED_OUTPUT_STD, IGNORED_INPUT_STD
from dail.nn.placeholders import CompGraph, feed


def fit_alignment(
    compgraph: CompGraph,
    name: str,
    expert: Transitions,
    learner: Transitions,
    gen_weight: float,
    rng: np.random.Generator,
) -> None:
    """Train the alignment called `name`. Only the learner's save group changes."""
    nets: Alignment = compgraph.graph["learner"][name]
    _prepare(nets, expert, learner)
    real, own = _columns(compgraph, expert, learner)
    switches = feed(
        compgraph.ph["learner"],
        is_training=np.ones(BLOCK, bool),
        train_disc=np.ones(BLOCK),
        gen_weight=np.full(BLOCK, gen_weight),
    )
    size = nets.settings.batch_size
    descend(
        Block(compgraph.targets["learner"][name]),
        [nets.optimiser, nets.discriminator.optimiser],
        nets.settings.updates,
        lambda: batches(real, size, rng) | batches(own, size, rng) | switches,
    )


def measure_alignment(
    compgraph: CompGraph, name: str, expert: Transitions, learner: Transitions
) -> dict[str, float]:
    """The losses and the discriminator's accuracies, on data that training did not see."""
    real, own = _columns(compgraph, expert, learner)
    rows = min(len(expert.state), len(learner.state))
    step = compgraph.targets["learner"][f"{name}_error"]
    losses = step(*((real | own)[spec.name][:rows] for spec in step.input_signature))
    return {key: float(value) for key, value in losses.items()}


def _columns(compgraph: CompGraph, expert: Transitions, learner: Transitions) -> tuple[dict, dict]:
    ph = compgraph.ph
    real = feed(
        ph["expert"], state=expert.state, raw_action=expert.raw_action, next_state=expert.next_state
    )
    return real, feed(ph["learner"], state=learner.state, raw_action=learner.raw_action)


def _prepare(nets: Alignment, expert: Transitions, learner: Transitions) -> None:
    observations = learner.state[:, : nets.size]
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
