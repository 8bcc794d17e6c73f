"""Every setting, with its default and its help line. Each is also a command-line flag."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from dail.errors import InputError, unknown

Count = Annotated[int, Field(ge=1)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Sizes = Annotated[tuple[Count, ...], Field(min_length=1)]


class Group(BaseModel):
    """Immutable, validated values that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DDPGSettings(Group):
    """DDPG with hindsight relabelling."""

    hidden: Sizes = (128, 128, 128)
    """Hidden layer sizes of the actor and the critic."""
    discount: Fraction | None = None
    """Default: 1 - 1.5 / horizon, kept between 0.9 and 0.99."""
    polyak: Share = 0.05
    """How far the target networks move at each actor update."""
    learning_rate: Positive = 2e-3
    """Held for half the run, then lowered to a tenth."""
    batch_size: Count = 128
    """Transitions in an update."""
    updates_per_step: Positive | None = None
    """Critic updates per environment step. Default: 1, or 0.25 with batched stepping."""
    relabel: Share = 0.8
    """Share of a batch that gets a later achieved goal. At 0, the recorded rewards are used."""
    action_penalty: Weight = 0.5
    """Weight of the actor's mean squared action."""
    noise: Weight = 0.2
    """Standard deviation of the exploration noise, on actions in [-1, 1]."""
    random_actions: Share = 0.3
    """Share of exploration steps that take a uniformly random action."""
    warmup_steps: Natural = 8000
    """Random steps before learning; fewer once 30 episodes have moved the achieved goal."""
    buffer_size: Count = 1_000_000
    """Transitions kept for replay."""


class NetworkSettings(Group):
    """Options of the network that --network names."""

    hidden: Sizes | None = None
    """Hidden layer sizes. Default: 256 256 for fcnet, 64 64 for mlp."""
    activation: Literal["tanh", "relu", "silu"] = "tanh"
    """For fcnet and mlp."""
    free_logstd: bool = True
    """Log standard deviations are free variables, not the output's second half."""
    multiplier: Count = 10
    """large's first layer is this many times the observation's size."""
    log_variance_offset: float = -1.0
    """The first log-variance of small and large."""
    inverse_temperature: Positive = 1.0
    """Multiplies a categorical policy's logits."""


class PPOSettings(Group):
    """Proximal policy optimisation."""

    cycle_steps: Count = 2048
    """Steps collected, in whole episodes, between two rounds of updates."""
    epochs: Count = 10
    """Passes over them."""
    batch_size: Count = 128
    """Steps in an update."""
    discount: Fraction | None = None
    """Default: 1 - 2.5 / horizon, kept between 0.9 and 0.99."""
    gae_lambda: Share = 0.95
    """Decay of the advantage estimate."""
    clip: Positive = 0.2
    """How far an action's probability ratio may move with profit."""
    value_clip: Positive | None = None
    """Use the clipped value loss, with this range in standard deviations of the return."""
    kl_limit: Weight = 0.05
    """Stop the epochs once the exact KL from the collecting policy passes this; 0 never does."""
    entropy_bonus: Weight = 0.0
    """Weight of the policy's entropy."""
    learning_rate: Positive | None = None
    """Default: 5e-4, or 9e-4 / sqrt(h2) for small and large."""
    value_learning_rate: Positive | None = None
    """Default: twice the policy's."""
    anneal: bool = True
    """Lower both rates linearly to zero."""
    adam_epsilon: Positive = 1e-5
    """Adam's epsilon."""
    gradient_clip: Weight = 0.5
    """Bound on the gradients' global norm; 0 is no clipping."""


class OpposdSettings(Group):
    """The off-policy policy gradient, and return estimates, from recordings."""

    updates: Count = 3000
    """Updates of the ratio, and of the policy and its value. Many more fit the data's noise."""
    batch_size: Count = 256
    """Steps in an update."""
    discount: Fraction = 0.98
    """Of the return and of the state distribution."""
    learning_rate: Positive = 5e-4
    """The policy gets a tenth of it."""
    most_rho: Positive = 20.0
    """Bound on an action's probability ratio."""
    entropy_bonus: Weight = 0.01
    """Weight of the policy's entropy."""


class TrainSettings(Group):
    """Training an expert."""

    seed: Natural = 0
    """The same seed gives the same weights."""
    episodes: Count = 200
    """Episodes in the final evaluation."""
    algo: Literal["ddpg", "ppo", "opposd"] = "ddpg"
    """The expert's learning algorithm. opposd learns from --recordings."""
    network: Literal["fcnet", "small", "large", "mlp", "nature_cnn"] | None = None
    """Default: DDPG's own; otherwise mlp, or nature_cnn on images."""
    steps: Count | None = None
    """The expert's steps. Default: 300,000; 200,000 for PPO; a million for planar arms."""
    stop_at_success: Share | None = None
    """Stop at this validation success rate. Default: 0.99 without --steps, never with it."""
    workers: Count = 1
    """Sampler processes. With 1, episodes are collected in the main process."""
    copies: Count = 8
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot."""
    checkpoint_seconds: Weight = 30.0
    """Time between checkpoints."""
    ddpg: DDPGSettings = DDPGSettings()
    ppo: PPOSettings = PPOSettings()
    opposd: OpposdSettings = OpposdSettings()
    net: NetworkSettings = NetworkSettings()


class DataSettings(Group):
    """Steps that a transfer collects. With no objects and no batched stepping, some are fewer."""

    learner_play: Count | None = None
    """Play and rehearsal. Default: 1,750 for each action column, from 6,000 to 14,000."""
    expert_play: Count = 4000
    """The expert's random steps."""
    expert_task: Count | None = None
    """Steps of the expert's policy, with noise. Default: 16,000, or a third."""
    expert_starts: Count = 2000
    """Further resets of the expert, where its effector starts in many places."""
    proxy: Count | None = None
    """Proxy steps in each domain, for gama, anchored and proxy_bc. Default: 10,000, or a third."""
    proxy_training: Count = 100_000
    """Most steps for training each proxy policy, with --proxy-policy ddpg."""


class ModelSettings(Group):
    """Learned dynamics models."""

    hidden: Sizes = (96, 96)
    """Hidden layer sizes."""
    updates: Count = 4000
    """Updates for each model."""
    batch_size: Count = 128
    """Transitions in an update."""
    learning_rate: Positive = 5e-3
    """Lowered to zero along a cosine."""


class TrackerSettings(Group):
    """The policy that makes an effector follow a moving point."""

    hidden: Sizes = (96, 96)
    """Hidden layer sizes."""
    updates: Count = 1000
    """Updates before rehearsal; as many again follow it."""
    batch_size: Count = 64
    """Imagined episodes in an update."""
    learning_rate: Positive = 5e-3
    """Lowered to zero along a cosine."""
    unroll: Count = 8
    """Steps in an imagined episode; up to three times as many for a slow learner."""
    history: Count = 4
    """Past actions that it remembers; at least the robot's delay, in steps."""
    posture_weight: Weight = 0.01
    """Metres of tracking error that one unit of distance from the start pose is worth."""
    steady_weight: Weight = 0.1
    """The same for the `steady` columns."""


class CloneSettings(Group):
    """Behaviour cloning."""

    updates: Count = 3000
    """Updates for a proxy policy; a target-task expert gets six times as many."""
    batch_size: Count = 128
    """Steps in an update."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine."""
    dropout: Fraction = 0.0
    """Dropout on the last hidden layer."""


class AlignmentSettings(Group):
    """The maps and the discriminator of gama and anchored."""

    hidden: Sizes = (64, 64)
    """Hidden layer sizes."""
    updates: Count = 3000
    """Updates of the maps."""
    batch_size: Count = 128
    """Transitions from each domain in an update."""
    learning_rate: Positive = 3e-3
    """Lowered to zero along a cosine."""
    gama_adversarial: Weight = 0.01
    """gama's weight on fooling the discriminator; cloning has weight 1."""
    anchored_adversarial: Weight = 0.02
    """The same for anchored."""
    anchor: Weight = 3.0
    """anchored's weight on keeping the effector and the objects in place."""
    dynamics: Weight = 1.0
    """anchored's weight on mapped steps obeying the expert's model."""
    effect: Weight = 1.0
    """anchored's weight on any mapped action having the expert's effect."""
    dropout: Fraction = 0.0
    """Dropout on the discriminator's last hidden layer."""


class PixelSettings(Group):
    """The encoder of a learner that sees images."""

    encoder: Literal["spatial_softmax", "nature_cnn"] = "spatial_softmax"
    """The network from an image to its features."""
    keypoints: Count = 8
    """There are two features for each."""
    steps: Annotated[int, Field(ge=100)] = 4000
    """Learner steps of play in which it is told where its effector is."""
    updates: Count = 4000
    """Updates of the autoencoder."""
    batch_size: Count = 32
    """Images in an update."""
    learning_rate: Positive = 4e-3
    """Lowered to zero along a cosine."""


class Settings(TrainSettings):
    """A whole transfer."""

    learner_steps: Count | None = None
    """Cap on the learner's steps. A method that needs more is skipped."""
    retrain: bool = False
    """Train the expert, even if the scenario names a policy."""
    clone_expert: bool = False
    """Replace the expert's policy by a network cloned from it, which can be exported."""
    proxy_policy: Literal["tracker", "ddpg"] = "tracker"
    """How both robots learn the proxy task."""
    finetune_steps: Natural = 0
    """Learner steps of DDPG on the discriminator's score, after anchored. Adds a row."""
    baselines: bool = True
    """Evaluate random, unaligned, proxy_bc and straight too."""
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    tracker: TrackerSettings = TrackerSettings()
    clone: CloneSettings = CloneSettings()
    maps: AlignmentSettings = AlignmentSettings()
    pixels: PixelSettings = PixelSettings()


G = TypeVar("G", bound=BaseModel)


def validate(kind: type[G], values: Mapping[str, Any] | BaseModel, noun: str = "setting") -> G:
    """`values` as a `kind`, or a one-line `InputError` about the first fault."""
    if isinstance(values, kind):
        return values
    if isinstance(values, BaseModel):
        values = values.model_dump()
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise explain(error, kind, noun) from error


def explain(error: ValidationError, kind: type[BaseModel], noun: str) -> InputError:
    # A misspelt key also makes the right one missing; the misspelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path = [part for part in fault["loc"] if isinstance(part, str)]
    if fault["type"] == "extra_forbidden":
        for part in path[:-1]:
            kind = kind.model_fields[part].annotation  # type: ignore[assignment]
        where = f"[{'.'.join(path[:-1])}] " if path[:-1] else ""
        return InputError(f"{where}{unknown(noun, path[-1], kind.model_fields)}")
    if fault["type"] == "missing":
        return InputError(f"the {noun} {'.'.join(path)} is missing; add it")
    return InputError(f"{noun} {'.'.join(path)} = {fault['input']!r}: {fault['msg']}")


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings, with `overrides` winning."""
    merged = dict(base)
    for key, value in overrides.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged
