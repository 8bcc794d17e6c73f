"""Import paths of released versions, which keep working after their code has moved."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# A released module, and the modules that now hold its names.
MOVED = {
    "agents": "",
    "agents.alignment": "methods.gama.trainer",
    "agents.ddpg": "rl.ddpg.agent",
    "agents.fitting": "nn.fitting rl.ddpg.cloning",
    "agents.loop": "rl.loop",
    "agents.opposd": "rl.opposd.agent",
    "agents.ppo": "rl.ppo.agent",
    "agents.tracker": "methods.tracking.trainer",
    "buffers": "",
    "buffers.moments": "sampling.moments",
    "buffers.replay": "sampling.replay",
    "cluster": "sweep.ray",
    "compgraph": "methods.graph",
    "config": "core.settings",
    "diagnosis": "evaluation.diagnosis evaluation.motion",
    "domains": "scenarios.domains",
    "envs.altered": "envs.builtin.altered",
    "envs.arm": "envs.builtin.arm",
    "envs.arm_tasks": "envs.builtin.arm_tasks",
    "envs.camera": "envs.builtin.camera",
    "envs.goal_env": "envs.builtin.goal_env",
    "envs.making": "envs.spaces",
    "envs.mjcf": "envs.builtin.mjcf",
    "envs.panda": "envs.builtin.panda",
    "envs.planar": "envs.builtin.planar",
    "episodes": "core.episodes",
    "errors": "core.errors",
    "evaluation": "evaluation.scores",
    "export": "policies.export",
    "graphs": "",
    "graphs.anchored": "methods.gama.anchored_graph",
    "graphs.bc": "rl.ddpg.cloning",
    "graphs.ddpg_with_goal": "rl.ddpg.graph",
    "graphs.discriminator": "methods.gama.discriminator",
    "graphs.dynamics": "nn.dynamics nn.regressor",
    "graphs.encoder": "methods.pixels.graph",
    "graphs.gama": "methods.gama.graph",
    "graphs.placeholders": "nn.placeholders",
    "graphs.ppo": "rl.ppo.graph",
    "graphs.ratio": "rl.opposd.graph",
    "graphs.tracker": "methods.tracking.graph",
    "graphs.virtual": "methods.shadow.graph",
    "layout": "scenarios.layout core.columns policies.network",
    "locations": "core.locations",
    "methods.anchored": "methods.gama.anchored",
    "methods.finetune": "methods.gama.finetune",
    "methods.gama": "methods.gama.method",
    "methods.paths": "methods.shadow.paths",
    "methods.pixels": "methods.pixels.fit",
    "methods.proxy": "methods.gama.proxy",
    "methods.shadow": "methods.shadow.method",
    "methods.tracking": "methods.tracking.fit",
    "methods.workspace": "core.episodes",
    "nn.mlp": "nn.mlp",
    "plots": "evaluation.plots",
    "policies.mapped": "methods.gama.controller",
    "policies.rehearsal": "methods.tracking.rehearsal",
    "policies.scripted": "experts.scripted",
    "policies.shadow": "methods.shadow.controller methods.tracking.controller",
    "policies.tracker": "methods.tracking.controller policies.network",
    "report": "evaluation.report",
    "rollout": "sampling.rollout",
    "runs": "core.runs",
    "sampler": "sampling.sampler sampling.workers",
    "scenarios": "scenarios.file features.frame datasets.conversion core.settings",
    "seeding": "core.seeding",
    "specs": "core.specs",
    "startup": "core.startup",
    "storage": "core.storage",
    "sweep": "sweep.run sweep.job",
    "tables": "evaluation.tables",
    "user_code": "core.user_code",
}
RENAMED = {"MUTE": "IGNORED_INPUT_STD", "HOLD": "FIXED_OUTPUT_STD"}


def released_names(module: str) -> Callable[[str], Any]:
    """The `__getattr__` that finds the names that `module` had when it was released."""

    def find(name: str) -> Any:
        now = RENAMED.get(name, name)
        homes = MOVED[module.removeprefix("dail.")].split()
        found = (vars(importlib.import_module(f"dail.{home}")) for home in homes)
        if name == "__all__":
            return [key for names in found for key in names if not key.startswith("_")]
        if not name.startswith("__"):
            for names in found:
                if now in names:
                    return names[now]
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return find


class _Finder:
    """Asked after Python's own finders, so it stands in only for files that are gone."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name.startswith("dail.") and name.removeprefix("dail.") in MOVED:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = released_names(module.__name__)


def install() -> None:
    """Let `import` find the released modules."""
    sys.meta_path.append(_Finder())
