"""Writes docs/reference, from docstrings and from the keys of a scenario file."""

import ast
import importlib.util
import inspect
import re
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

import dail
from dail import compgraph
from dail.datasets.conversion import Columns
from dail.scenarios import keys

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "reference"
INTERFACE = {
    "dail": (dail, ["transfer", "load_policy", "load_expert", "Policy", "InputError", "RunError"]),
    "dail.compgraph": (compgraph, ["build_compgraph", "get_ddpg_ph"]),
}
TABLES = {
    "The top level": keys.ScenarioFile,
    "Both domains": keys.DomainFile,
    "The expert": keys.ExpertFile,
    "The learner": keys.LearnerFile,
    "The learner's limits": keys.LimitsFile,
    "A point": keys.PointFile,
    "An object that a camera finds": keys.SeenFile,
    "A gripper": keys.GripperFile,
    "A recording": keys.RecordingFile,
    "A recording's columns": Columns,
}
# For each page, the modules whose docstrings are its sections.
MODULES = {
    "Checks": {
        "Drafting from play": "evaluation.draft",
        "Drafting from a recording": "evaluation.recorded_draft",
        "Comparing the domains": "runs.transfer.compare",
        "Estimating the frame": "geometry.frame_estimate",
        "Wide observations": "scenarios.narrowing",
    },
    "Diagnosis": {"The forecast": "runs.transfer.forecast", "Causes": "evaluation.diagnosis"},
    "Environments": {
        "Built in": "envs",
        "From an MJCF": "envs.builtin.mjcf",
        "From a URDF": "envs.builtin.urdf",
        "An arm as its maker ships it": "envs.builtin.mjcf_arm",
        "Meta-World": "envs.suites.metaworld",
        "robosuite": "envs.suites.robosuite",
    },
    "Expert files": {"Stable-Baselines3": "experts.sb3", "ONNX": "experts.onnx"},
    "Methods": {
        "Identified arms": "control.chain",
        "Arms with a model": "control.servo",
        "Learned trackers": "control.learned",
        "Gaits": "control.gait",
        **{f"`{each}`": f"references.{each}" for each in ("direct", "shadow", "replay", "pace")},
        "`gama`": "maps.alignment",
        "`anchored`": "maps.alignment.anchored",
        "`grounded`": "maps.grounded",
        "Fine-tuning": "rl.residual",
        "Cameras": "perception",
        "Pixels": "encoders",
        "Choosing a method": "runs.transfer.choice",
        "Learner steps": "runs.transfer.plan",
        "Scoring": "evaluation.stopping",
        "Reusing an alignment": "runs.transfer.reuse",
        "Checking a borrowed alignment": "runs.transfer.first_steps",
        "Several cores": "runs.transfer.sharing",
        "A Ray cluster": "runs.sweeps.ray",
    },
    "Recording formats": {
        "Reading": "datasets",
        "CSV": "datasets.csv",
        "In a scenario": "scenarios.recorded",
        "Writing": "runs.playback.collect",
    },
    "Run folders": {
        "Files": "core.folders",
        "Results": "runs.transfer",
        "Sources": "core.sources",
        "Versions": "core.storage",
        "Environment variables": "cli",
    },
    "Training": {
        "DDPG": "rl.ddpg.agent",
        "OPPOSD": "rl.opposd.agent",
        "Networks": "nn.networks",
        "Curves": "rl.loop",
    },
}


def unwrapped(docstring: str | None) -> str:
    """With each paragraph, list item and table row on one line."""
    return re.sub(r"(?<!\n)\n(?![\n|]|- |\d\. ) *", " ", docstring or "")


def module_section(title: str, name: str) -> str:
    """A module's docstring, with the `title` in place of its first line."""
    source = Path(importlib.util.find_spec(f"dail.{name}").origin).read_text()
    _, details = ast.get_docstring(ast.parse(source)).split("\n\n", 1)
    return f"## {title}\n\n{unwrapped(details)}"


def table_section(title: str, table: type[BaseModel]) -> str:
    """The class's docstring, and that of each of its own keys."""
    body = ast.parse(inspect.getsource(table)).body[0].body
    items = []
    for key, text in pairwise(body):
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
            default = table.model_fields[key.target.id].default
            is_plain = default and isinstance(default, str | int | float)
            meaning = unwrapped(text.value.value) + (f" Default: `{default}`." if is_plain else "")
            items.append(f"- `{key.target.id}`: {meaning}")
    names = ", ".join(f"`{each}`" for each in table.model_fields)
    listing = "\n".join(items) or f"Its keys are {names}."
    return f"## {title}\n\n{unwrapped(inspect.getdoc(table))}\n\n{listing}"


def entry(name: str, thing: object, level: str = "##") -> str:
    """A heading, the call without its annotations, and the docstring; for a class, its methods."""
    parts = [f"{level} `{name}`"]
    if inspect.isfunction(thing):
        own = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        bare = inspect.Signature([each.replace(annotation=each.empty) for each in own])
        parts.append(f"```python\n{name}{bare}\n```")
    parts.append(unwrapped(inspect.getdoc(thing)))
    methods = vars(thing).items() if inspect.isclass(thing) else ()
    for method, function in methods:
        if inspect.isfunction(function) and function.__doc__:
            parts.append(entry(f"{name}.{method}", function, "###"))
    return "\n\n".join(parts)


def pages() -> dict[str, str]:
    """Each file's name, and its text."""
    sections = {
        title: [module_section(*each) for each in modules.items()]
        for title, modules in MODULES.items()
    }
    sections["Scenario keys"] = [table_section(*each) for each in TABLES.items()]
    sections["Python"] = [
        entry(f"{prefix}.{name}", getattr(module, name))
        for prefix, (module, names) in INTERFACE.items()
        for name in names
    ] + [module_section("The computation graph", "compgraph")]
    note = "<!-- Made from docstrings by scripts/reference.py. -->"
    return {
        f"{title.lower().replace(' ', '-')}.md": "\n\n".join([note, f"# {title}", *parts]) + "\n"
        for title, parts in sections.items()
    }


if __name__ == "__main__":
    for file, text in pages().items():
        (FOLDER / file).write_text(text)
