"""Is this the robot that a stored model was fitted to? Judged in NumPy, from a few steps."""

from collections.abc import Mapping, Sequence

import numpy as np

from dail.control.steps import robot_steps, share_missed
from dail.controllers.network import Network
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.scenarios.layout import Layout

_INPUT_LIMIT = 5.0  # as `dail.nn.mlp.MLP` has it


def stored_model(arrays: Mapping[str, np.ndarray]) -> Network:
    """The robot's model, from the variables of a `Tracking`."""
    own = {name.removeprefix("model.net."): array for name, array in arrays.items()}
    depth = sum(name.startswith("weights.") for name in own)
    layers = tuple(Affine(own[f"weights.{i}"], own[f"biases.{i}"]) for i in range(depth))
    inputs, outputs = ((own[f"{end}.mean"], own[f"{end}.std"]) for end in ("inputs", "outputs"))
    return Network(*inputs, _INPUT_LIMIT, layers, "silu", own["skip"], *outputs)


def usual_miss(model: Network, episodes: Sequence[Episode], layout: Layout) -> np.ndarray:
    """[features]: the median error of each followed feature's next step, as a share of that step.

    The median leaves out the few steps on which the robot bumps into something.
    """
    size, actions = layout.robot.size, layout.spec.action_dim
    history = (len(model.input_mean) - 2 * size) // actions - 1
    inputs, changes = robot_steps(episodes, layout, history)
    ends = np.cumsum([feature.size for feature in layout.followed])
    guesses, facts = (
        np.split(each[:, -ends[-1] :], ends[:-1], axis=1) for each in (model(inputs), changes)
    )
    return np.array([share_missed(*each) for each in zip(guesses, facts, strict=True)])
