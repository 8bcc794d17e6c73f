"""Stable-Baselines3's `.zip` and `vecnormalize.pkl`, read with NumPy alone and never run.

Every name in a pickle becomes an inert record, and arrays are decoded from its bytes. A file in the
archive may unpack to 1 GiB.

- Recurrent policies, DQN, images, feature extractors of your own and unknown activations are
  refused by name. Export those to ONNX, or name a class that calls them.
- An agent trained with RL Baselines3 Zoo's time feature gets that column added.
- Without a `normalizer`, one beside the `.zip` is used if it has the agent's name, or if the
  agent's last observations show that it is its own. A PPO, A2C or TRPO agent that lacks its
  normalizer is refused; `"none"` says that it needs none. An off-policy agent's file cannot show
  that one is missing.
- An agent that acts in [-1, 1], where the environment does not, was trained under `RescaleAction`
  and is rescaled. Any other difference in the bounds is refused.
- `LeakyReLU` and `ELU` keep the parameter that a `functools.partial` gave them.

Actions are the deterministic ones, with or without state-dependent exploration.
"""

import base64
import json
import logging
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dail.controllers.interface import Controller
from dail.controllers.network import ACTIVATIONS, Network
from dail.controllers.sb3 import Agent, TimeFeature
from dail.controllers.wrappers import rearranged, rebounded
from dail.core.arrays import Affine
from dail.core.errors import InputError
from dail.core.observations import FLAT_KEY, ObservationForm, Part
from dail.core.specs import Spec
from dail.experts.pickles import Record, as_array, read_pickle, read_state_dict

log = logging.getLogger(__name__)

MAX_BYTES = 2**30  # of one file in the archive, unpacked
_UNLIMITED = 1e30
_ANYONES = ("vecnormalize.pkl", "vec_normalize.pkl")  # names that do not say whose they are
_ON_POLICY = ("mlp_extractor.shared_net", "mlp_extractor.policy_net", "action_net")
_SQUASHED = ("actor.latent_pi", "actor.mu")
# A policy class, and the modules of its actor from input to output.
_ACTORS = {
    "stable_baselines3.common.policies.ActorCriticPolicy": _ON_POLICY,
    "stable_baselines3.common.policies.MultiInputActorCriticPolicy": _ON_POLICY,
    "stable_baselines3.sac.policies.SACPolicy": _SQUASHED,
    "stable_baselines3.sac.policies.MultiInputPolicy": _SQUASHED,
    "stable_baselines3.td3.policies.TD3Policy": _SQUASHED,
    "stable_baselines3.td3.policies.MultiInputPolicy": _SQUASHED,
    "sb3_contrib.tqc.policies.TQCPolicy": _SQUASHED,
    "sb3_contrib.tqc.policies.MultiInputPolicy": _SQUASHED,
}
_EXTRACTORS = ("FlattenExtractor", "CombinedExtractor")  # they only join the observation's parts
_OTHER_WAYS = "export it to ONNX, or name a class that calls it"


def read_agent(path: Path, normalizer: Path | None, spec: Spec) -> Controller:
    """The agent at `path`, as a controller for `spec`."""
    try:
        with zipfile.ZipFile(path) as archive:
            if any(each.file_size > MAX_BYTES for each in archive.infolist()):
                raise InputError(f"unpacks to over {MAX_BYTES // 2**30} GiB; name a smaller agent")
            data = json.loads(archive.read("data"))
            modules, options = _architecture(data)
            weights = read_state_dict(archive.read("policy.pth"))
        own, timed = _spaces(data)
        agent = _actor(weights, modules, options, own, bool(data.get("use_sde")))
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except Exception as error:  # a file can hold anything in place of what is looked up
        raise InputError(
            f"{path} is not a Stable-Baselines3 agent, or is damaged ({type(error).__name__}: "
            f"{error}); give the .zip that model.save wrote"
        ) from error
    if normalizer is None:
        normalizer = _own_normalizer(path, data, agent.network, own, modules == _ON_POLICY)
        if normalizer:
            log.warning("note: %s is read with the normalizer %s", path.name, normalizer)
    if normalizer and not is_none(normalizer):
        agent = replace(agent, network=_normalised(agent.network, normalizer, own.own_form))
    controller: Controller = agent
    given = spec.own_form.spans.get(FLAT_KEY, ())
    if timed and len(given) + 1 == len(span := own.own_form.spans[FLAT_KEY]):
        controller = TimeFeature(controller, span[-1], spec.horizon)
        shorter = [
            replace(p, shape=(len(given),)) if p.name == FLAT_KEY else p for p in own.own_form.parts
        ]
        own = _joined(own, shorter)
    try:
        controller = rearranged(controller, own, spec)
    except InputError as error:
        raise InputError(
            f"{path} is for another environment. This one {error}; use the one that it was "
            "trained in, with the same wrappers"
        ) from None
    bounds = [np.reshape([each.action_low, each.action_high], (2, -1)) for each in (own, spec)]
    if spec.choices or np.allclose(bounds[0], bounds[1]):
        return rebounded(controller, own.action_low, own.action_high, spec)
    if np.allclose(bounds[0], [[-1], [1]]):  # it was trained under RescaleAction
        return controller
    raise InputError(
        f"{path} acts within {bounds[0].tolist()}, and this environment within "
        f"{bounds[1].tolist()}; use the one that it was trained in, with the same wrappers"
    )


def is_none(normalizer: Path) -> bool:
    """Whether the user has said that an agent has none."""
    return normalizer.name.lower() == "none" and not normalizer.exists()


def normalizers_beside(path: Path) -> list[Path]:
    """Where the normalizer of the agent at `path` may lie: first, under the agent's own name."""
    step = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1.pkl", path.stem)  # a CheckpointCallback's
    names = [f"{path.stem}{joint}vecnormalize.pkl" for joint in "._/"] + [step]
    names += _ANYONES
    # RL Baselines3 Zoo keeps it one folder down, beside the arguments.
    names += [f"{each.parent.name}/vecnormalize.pkl" for each in path.parent.glob("*/args.yml")]
    return [path.parent / name for name in names if (path.parent / name).is_file()]


def _own_normalizer(
    path: Path, data: dict[str, Any], network: Network, own: Spec, on_policy: bool
) -> Path | None:
    """The `VecNormalize` that the agent was trained behind, if it had one.

    An on-policy agent keeps a raw observation only behind one. An off-policy agent always does,
    and behind one, that is its last observation before it was normalised.
    """
    raw, seen = (_last(data.get(key), own) for key in ("_last_original_obs", "_last_obs"))
    for file in normalizers_beside(path):
        if file.name not in _ANYONES or file.parent.name == path.stem:
            return file
        if raw is not None and (on_policy or seen is None):
            return file
        if raw is not None and seen is not None:
            behind = _normalised(network, file, own.own_form)
            scaled = (raw - behind.input_mean) / behind.input_std
            if np.abs(scaled - seen).sum() < 0.5 * np.abs(raw - seen).sum():
                return file
    if raw is not None and on_policy:
        raise InputError(
            f"{path} was trained behind VecNormalize; give its vecnormalize.pkl as the normalizer, "
            'or "none" if that left the observations as they were'
        )
    return None


def _last(entry: Any, own: Spec) -> np.ndarray | None:
    """The [state_dim] observation of the first environment, from an entry of `data`."""
    if (value := _value(entry)) is None:
        return None
    parts = [value[part.path[0]] if part.path else value for part in own.own_form.parts]
    return np.concatenate([as_array(each)[0] for each in parts], axis=None)


def _value(entry: Any) -> Any:
    """An entry of `data`, which is pickled where JSON could not hold it."""
    is_pickled = isinstance(entry, dict) and ":serialized:" in entry
    return read_pickle(base64.b64decode(entry[":serialized:"])) if is_pickled else entry


def _class_name(found: Any) -> str:
    """A class from the training script itself is pickled whole, with its name as an argument."""
    while isinstance(found, Record):
        names = [each for each in found.arguments if isinstance(each, str)]
        if names:
            return names[0]
        found = found.arguments[0]
    return found.origin


def _architecture(data: dict[str, Any]) -> tuple[tuple[str, ...], dict[str, Any]]:
    policy = _class_name(_value(data["policy_class"]))
    options = _value(data.get("policy_kwargs", {}))
    if policy not in _ACTORS:
        raise InputError(
            f"has the policy {policy}, and dail reads the MlpPolicy and MultiInputPolicy of PPO, "
            f"A2C, TRPO, SAC, TQC, TD3 and DDPG; {_OTHER_WAYS}"
        )
    if extractor := options.get("features_extractor_class"):
        name = _class_name(extractor)
        if name.removeprefix("stable_baselines3.common.torch_layers.") not in _EXTRACTORS:
            raise InputError(f"has the features extractor {name}; {_OTHER_WAYS}")
    return _ACTORS[policy], options


def _spaces(data: dict[str, Any]) -> tuple[Spec, bool]:
    """What the agent was trained on, and whether its last `observation` column may be the time."""
    observed, actions = (_value(data[f"{key}_space"]) for key in ("observation", "action"))
    spaces = {(): observed}
    if observed.origin.endswith(".Dict"):
        spaces = {(key,): space for key, space in observed.state["spaces"].items()}
    parts = []
    timed = False
    for path, space in spaces.items():
        if not space.origin.endswith(".Box"):
            raise InputError(f"observes a {space.origin}, which is not a Box; {_OTHER_WAYS}")
        low, high = (as_array(space.state[key]) for key in ("low", "high"))
        parts.append(Part(path, low.shape))
        if low.ndim > 2:
            raise InputError(f"observes an image ({parts[-1].name}); use an agent that sees states")
        timed |= parts[-1].name == FLAT_KEY and (low.flat[-1], high.flat[-1]) == (0, 1)
    if actions.origin.endswith(".Discrete"):
        choices = int(as_array(actions.state["n"]))
        return _joined(Spec((), 0, np.array(0), np.array(choices - 1), 0, choices), parts), timed
    if not actions.origin.endswith(".Box"):
        raise InputError(f"acts in a {actions.origin}; dail needs a Box or Discrete")
    low, high = (as_array(actions.state[key]) for key in ("low", "high"))
    return _joined(Spec((), 0, low, high, 0), parts), timed


def _joined(spec: Spec, parts: list[Part]) -> Spec:
    size = sum(part.size for part in parts)
    form = ObservationForm(tuple(parts), np.arange(size))
    return replace(spec, observation_shape=(size,), form=form)


def _actor(
    weights: dict[str, np.ndarray],
    modules: tuple[str, ...],
    options: dict[str, Any],
    own: Spec,
    uses_sde: bool,
) -> Agent:
    layers = []
    width = own.state_dim
    for name in (name for module in modules for name in weights if name.startswith(f"{module}.")):
        if name.endswith(".bias"):
            continue
        if not name.endswith(".weight") or weights[name].shape[1:] != (width,):
            raise InputError(
                f"has the layer {name}, which is not a plain linear one; {_OTHER_WAYS}"
            )
        layers.append(Affine(weights[name].T, weights[name.removesuffix("weight") + "bias"]))
        width = layers[-1].size
    if width != (own.choices or own.action_dim):
        raise ValueError(f"its last layer has {width} outputs")

    on_policy = modules == _ON_POLICY
    activation = "tanh" if on_policy else "relu"
    if "activation_fn" in options:
        activation = _activation(options["activation_fn"])
    mean = np.zeros(width)
    std = np.ones(width)
    output = "tanh"
    limit = _UNLIMITED
    if own.choices:
        output = "argmax"
    elif on_policy and not options.get("squash_output"):  # it acts in the environment's units
        low, high = own.action_low.ravel(), own.action_high.ravel()
        mean = (low + high) / (low - high)
        std = 2 / (high - low)
        output = "clip"
        limit = 1.0
    elif uses_sde and not on_policy:
        limit = float(options.get("clip_mean", 2.0)) or _UNLIMITED
    inputs = np.zeros(own.state_dim, "f"), np.ones(own.state_dim, "f"), _UNLIMITED
    network = Network(*inputs, tuple(layers), activation, None, mean.astype("f"), std.astype("f"))
    return Agent(network, output, limit)


def _activation(found: Any) -> str:
    """As `Network` names it. A `functools.partial` may set the one parameter of some."""
    name = _class_name(found)
    kind = name.removeprefix("torch.nn.modules.activation.").lower()
    if kind == name.lower() or kind not in ACTIVATIONS:
        raise InputError(f"has the activation {name}; {_OTHER_WAYS}")
    if not isinstance(found, Record):
        return kind
    _, given, named, _ = found.state
    values = [*given[:1], *(value for key, value in (named or {}).items() if key != "inplace")]
    if values and kind not in ("leakyrelu", "elu"):
        raise InputError(f"has the activation {name} with the settings {values}; {_OTHER_WAYS}")
    return ":".join([kind, *(repr(float(each)) for each in values)])


def _normalised(network: Network, path: Path, form: ObservationForm) -> Network:
    """`network` behind the `VecNormalize` at `path`."""
    mean, std = network.input_mean.copy(), network.input_std.copy()
    limit = np.full_like(mean, _UNLIMITED)
    try:
        record = read_pickle(path.read_bytes())
        if not record.origin.endswith(".VecNormalize"):
            raise ValueError(f"it holds {record.origin}")
        state = record.state
        moments = state["obs_rms"] if state["norm_obs"] else {}
        for key, each in (moments if isinstance(moments, dict) else {FLAT_KEY: moments}).items():
            span = form.spans[key]
            mean[span] = as_array(each.state["mean"]).reshape(len(span))
            std[span] = np.sqrt(as_array(each.state["var"]).ravel() + as_array(state["epsilon"]))
            limit[span] = as_array(state["clip_obs"])
    except Exception as error:  # a file can hold anything in place of what is looked up
        raise InputError(
            f"{path} is not the vecnormalize.pkl of an agent with an observation {form.summary()} "
            f"({type(error).__name__}: {error}); give the one saved with this agent"
        ) from error
    return replace(network, input_mean=mean, input_std=std, input_limit=limit)
