"""Every setting, with its default and its help line. Each is also a command-line flag."""

from typing import Annotated, Literal

from pydantic import Field

from dail.config.ddpg import CloneSettings, DDPGSettings
from dail.config.grounded import GroundedSettings
from dail.config.maps import AlignmentSettings, FinetuneSettings
from dail.config.networks import ModelSettings, NetworkSettings
from dail.config.opposd import OpposdSettings
from dail.config.pixels import PixelSettings
from dail.config.ppo import PPOSettings
from dail.config.tracker import TrackerSettings
from dail.config.walking import WalkingSettings
from dail.core.settings import Count, Episodes, Group, Natural, Processes, Share, Weight


class TrainSettings(Group):
    """Training an expert."""

    seed: Natural = 0
    """The same seed gives the same weights."""
    episodes: Episodes = 200
    """Episodes in the final evaluation."""
    algo: Literal["ddpg", "ppo", "opposd"] = "ddpg"
    """The expert's learning algorithm. opposd learns from --recordings."""
    network: Literal["fcnet", "small", "large", "mlp", "nature_cnn"] | None = None
    """Default: DDPG's own; otherwise mlp, or nature_cnn on images."""
    steps: Count | None = None
    """The expert's steps. Default: 300,000; 200,000 for PPO; a million for planar arms."""
    stop_at_success: Share | None = None
    """Stop at this validation success rate. Default: 0.99 without --steps, never with it."""
    workers: Processes = 1
    """Sampler processes. With 1, episodes are collected in the main process."""
    copies: Processes = 8
    """Copies of the environment that each sampler steps in turn. Use 1 for a real robot.
    Unless it is given, a run that is carried on keeps its own."""
    accept_changes: bool = False
    """Carry on in a run folder although code or model files changed; it is evaluated again."""
    checkpoint_seconds: Weight = 30.0
    """Time between checkpoints."""
    ddpg: DDPGSettings = DDPGSettings()
    ppo: PPOSettings = PPOSettings()
    opposd: OpposdSettings = OpposdSettings()
    net: NetworkSettings = NetworkSettings()


class DataSettings(Group):
    """Steps that a transfer collects. With no objects and no batched stepping, some are fewer."""

    learner_play: Count | None = None
    """Most play and rehearsal. Default: 1,750 for each action column, from 6,000 to 14,000;
    8,000 at most with --cover-workspace."""
    expert_play: Count = 4000
    """The expert's random steps."""
    expert_task: Count | None = None
    """Steps of the expert's policy, with noise. Default: 160 episodes, from 8,000 to 16,000
    steps; or 5,333."""
    expert_starts: Count = 2000
    """Further resets of the expert, where its effector starts in many places."""
    frame_starts: Count = 1000
    """Resets of each robot, with no step, from which frame = "auto" is estimated."""
    proxy: Count | None = None
    """Proxy steps in each domain, for gama, anchored and proxy_bc. Default: 10,000, or a third."""
    proxy_training: Count = 100_000
    """Most steps for training each proxy policy, with --proxy-policy ddpg. Twice the default
    if the learner has no effector."""


class Settings(TrainSettings):
    """A whole transfer."""

    learner_steps: Count | None = None
    """Cap on the learner's steps. A method that needs more is skipped."""
    spare_cores: Annotated[int, Field(ge=0, le=64)] = 0
    """Other processes that may share the work, on dail's and Gymnasium's own simulations."""
    retrain: bool = False
    """Train the expert, even if the scenario names a policy."""
    clone_expert: bool = False
    """Replace the expert's policy by a network cloned from it, which can be exported."""
    proxy_policy: Literal["tracker", "ddpg"] = "tracker"
    """How both robots learn the proxy task."""
    finetune_steps: Natural = 0
    """Learner steps of fine-tuning on the discriminator's score, after anchored. Adds a row."""
    baselines: bool = True
    """Evaluate the baselines too."""
    only_baselines: tuple[Literal["random", "unaligned", "proxy_bc", "straight", "ik"], ...] = ()
    """Which of them. Default: all that apply."""
    cover_workspace: bool | None = None
    """Rehearse all over the expert's workspace, not only on its task. Default: for a script."""
    rotations: bool = True
    """Transfer the rotations that both domains name. If not, the hand keeps its first."""
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    tracker: TrackerSettings = TrackerSettings()
    clone: CloneSettings = CloneSettings()
    maps: AlignmentSettings = AlignmentSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    grounded: GroundedSettings = GroundedSettings()
    walking: WalkingSettings = WalkingSettings()
    pixels: PixelSettings = PixelSettings()
