"""`dail train`: an expert for one environment."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dail import runs
from dail.config import TrainSettings
from dail.envs.batch import PlanarBatch
from dail.envs.making import Recipe, require_goal_task
from dail.envs.rewards import GoalReward
from dail.evaluation import evaluate, probe
from dail.policies.behaviours import Acting
from dail.policies.policy import policy_file
from dail.policies.store import save_controller
from dail.sampler import Sampler
from dail.seeding import stream
from dail.startup import start_tensorflow
from dail.storage import read_json, write_json

# Settings that change how fast a run goes, and may differ when it is carried on.
PACE = {"workers", "copies", "checkpoint_seconds"}


def train_expert(recipe: Recipe, folder: Path, settings: TrainSettings) -> dict[str, Any]:
    """Train in `folder`, or carry on there, and return the results."""
    started = time.monotonic()
    identity = {
        "command": "train",
        "env": recipe.name,
        "kwargs": recipe.kwargs,
        "settings": settings.model_dump(exclude_defaults=True, exclude=PACE),
    }
    with Sampler.of(recipe, settings.copies, settings.workers) as sampler:
        require_goal_task(sampler.spec, recipe.name, "; or pass --algo ppo")
        example = probe(sampler, steps=8)
        reward = None
        if settings.ddpg.relabel:
            reward = GoalReward(sampler.batch.env, recipe.name, sampler.spec, example)
        with runs.claim(folder, identity, {"recipes": {"expert": asdict(recipe)}}):
            if (folder / runs.RESULTS).exists():
                return read_json(folder / runs.RESULTS)
            start_tensorflow()
            from dail.agents.ddpg import DDPGAgent
            from dail.agents.loop import train
            from dail.compgraph import build_compgraph
            from dail.graphs.placeholders import shapes_of

            steps = settings.steps or (
                1_000_000 if isinstance(sampler.batch, PlanarBatch) else 300_000
            )
            stop_at = settings.stop_at_success
            if stop_at is None and settings.steps is None:
                stop_at = 0.99
            compgraph = build_compgraph(settings, {"expert": shapes_of(sampler.spec)})
            agent = DDPGAgent(compgraph, "expert", sampler, settings, steps, example, reward)
            progress = train(agent, sampler, folder, settings, steps, stop_at, started)
            controller = agent.controller()
            save_controller(policy_file(folder, "expert"), sampler.spec, controller)
            rng = stream(settings.seed, "evaluation")
            row = evaluate(sampler, Acting(controller), settings.episodes, rng)
            results = {
                "scenario": recipe.name,
                "seed": settings.seed,
                "seconds": round(progress.seconds, 1),
                "steps": progress.steps,
                "learner_steps": 0,
                "chosen": "expert",
                "mean_return": row["mean_return"],
                "success": {"expert": row},
            }
            write_json(folder / runs.RESULTS, results)
            return read_json(folder / runs.RESULTS)
