"""`dail train`: an expert for one environment."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from dail.config import TrainSettings
from dail.controllers.behaviours import Acting
from dail.controllers.interface import Controller
from dail.controllers.storage import save_controller
from dail.controllers.vision import NATURE_LAYERS, check_image
from dail.core import runs
from dail.core.data_files import noting
from dail.core.episodes import Episode, count_steps, episodes_checksum
from dail.core.errors import InputError
from dail.core.folders import policy_file
from dail.core.parallel import robot_copies
from dail.core.relocation import project_record
from dail.core.seeding import stream
from dail.core.settings import storable
from dail.core.sources import owned_by
from dail.core.startup import start_tensorflow
from dail.core.storage import read_json, write_json
from dail.datasets.conversion import rewarded_episodes
from dail.envs.making import Recipe
from dail.envs.rewards import GoalReward
from dail.envs.spaces import require_goal_task
from dail.evaluation.scores import evaluate, probe
from dail.robots.planar import PlanarRobot
from dail.sampling.sampler import Sampler
from dail.sampling.sharing import needs_trial, obey, try_copies

# Settings that change how fast a run goes, and may differ when it is carried on.
PACE = {"workers", "spare_cores", "copies", "checkpoint_seconds", "accept_changes"}
AnySettings = TypeVar("AnySettings", bound=TrainSettings)


def with_copies(settings: AnySettings, *folders: Path | None) -> AnySettings:
    """`settings`, with the copies of the first run in `folders` unless they give their own."""
    asked = settings.copies if "copies" in settings.model_fields_set else None
    return settings.model_copy(update={"copies": robot_copies(asked, settings.workers, *folders)})


def origin(folder: Path, project: Path, settings: TrainSettings) -> dict[str, Any]:
    """What `run.json` records for later commands: the project's place, and the copies."""
    return project_record(folder, project) | settings.model_dump(include={"copies", "workers"})


def train_expert(
    recipe: Recipe, folder: Path, settings: TrainSettings, recordings: Sequence[Path] = ()
) -> dict[str, Any]:
    """Train in `folder`, or carry on there, and return the results."""
    started = time.monotonic()
    if (settings.algo == "opposd") != bool(recordings):
        raise InputError("--algo opposd and --recordings go together; give both or neither")
    storable(recipe.kwargs)
    settings = with_copies(settings, folder)
    made = recipe.as_in_first_release() if runs.is_first_release(folder) else recipe
    with (
        runs.reserved(folder),
        noting(Path(recipe.folder)) as files,
        Sampler.of(made, settings.copies, settings.workers, spread=True) as sampler,
    ):
        example, reward = check_trainable(sampler, settings)
        recorded = []
        if recordings:
            recorded = rewarded_episodes(recordings, sampler.spec)
        identity = {
            "command": "train",
            "env": recipe.name,
            "kwargs": recipe.kwargs,
            "settings": settings.model_dump(mode="json", exclude_defaults=True, exclude=PACE),
            "recordings' checksum": episodes_checksum(recorded) or None,
        }
        sources = owned_by("expert", recipe.sources(sampler.robot.env))
        making = runs.Making(identity, sources, files, settings.accept_changes)
        runs.check_owner(folder, making)
        if needs_trial(sampler):
            obey(sampler, try_copies(sampler))
        details = origin(folder, Path(recipe.folder), settings)
        details["recipes"] = {"expert": asdict(recipe)}
        with runs.claim(folder, making, details):
            if (folder / runs.RESULTS).exists() and policy_file(folder, "expert").exists():
                return read_json(folder / runs.RESULTS)
            start_tensorflow()
            if recorded:
                from dail.rl.opposd.agent import Offline

                controller: Controller = Offline(sampler.spec, recorded, settings).improve()[0]
                steps = count_steps(recorded)
                seconds = time.monotonic() - started
            else:
                controller, steps, seconds = _learn(
                    sampler, folder, settings, example, reward, started
                )
            save_controller(policy_file(folder, "expert"), sampler.spec, controller)
            rng = stream(settings.seed, "evaluation")
            row = evaluate(sampler, Acting(controller), settings.episodes, rng)
            results = {
                "scenario": recipe.name,
                "seed": settings.seed,
                "seconds": round(seconds, 1),
                "steps": steps,
                "learner_steps": 0,
                "chosen": "expert",
                "mean_return": row["mean_return"],
                "success": {"expert": row},
            }
            if notes := runs.accepted_notes(folder):
                results["notes"] = notes
            write_json(folder / runs.RESULTS, results)
            return read_json(folder / runs.RESULTS)


def check_trainable(sampler: Sampler, settings: TrainSettings) -> tuple[Episode, GoalReward | None]:
    """Refuse an environment that the settings cannot learn; else a few steps, and its reward."""
    spec = sampler.spec
    relabels = settings.algo == "ddpg" and settings.ddpg.relabel > 0
    if settings.algo == "ddpg":
        require_goal_task(spec, sampler.name, "; or pass --algo ppo")
        if spec.sees_pixels or settings.network == "nature_cnn":
            raise InputError("DDPG learns from state vectors only; for images, pass --algo ppo")
    elif settings.network == "nature_cnn" or (spec.sees_pixels and not settings.network):
        check_image(spec.observation_shape, NATURE_LAYERS)
    example = probe(sampler, steps=8)
    if not relabels:
        return example, None
    return example, GoalReward(sampler.robot.idle_env(), sampler.name, spec, example)


def _learn(
    sampler: Sampler,
    folder: Path,
    settings: TrainSettings,
    example: Episode,
    reward: GoalReward | None,
    started: float,
) -> tuple[Controller, int, float]:
    from dail.compgraph import build_compgraph
    from dail.nn.placeholders import shapes_of
    from dail.rl.loop import Agent, train

    usual = 200_000 if settings.algo == "ppo" else 300_000
    steps = settings.steps or (1_000_000 if isinstance(sampler.robot, PlanarRobot) else usual)
    stop_at = settings.stop_at_success
    if stop_at is None and settings.steps is None:
        stop_at = 0.99
    if runs.stored(folder, "begun in format") == 1:  # its checkpoints have no such model
        settings = settings.model_copy(
            update={"ddpg": settings.ddpg.model_copy(update={"lookahead": 0.0})}
        )
    env = {"expert": shapes_of(sampler.spec)}
    compgraph = build_compgraph(settings, env, settings.algo, with_dynamics=False)
    agent: Agent
    if settings.algo == "ppo":
        from dail.rl.ppo.agent import PPOAgent

        agent = PPOAgent(compgraph, "expert", sampler)
    else:
        from dail.rl.ddpg.agent import DDPGAgent

        agent = DDPGAgent(compgraph, "expert", sampler, settings, steps, example, reward)
    progress = train(agent, sampler, folder, settings, steps, stop_at, started)
    compgraph.groups["expert"].save(folder)
    return agent.controller(), progress.steps, progress.seconds
