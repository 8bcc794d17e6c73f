"""Makes a release's fixtures: what its users stored, and what their programs may call.

Run it with that release installed, from the `tests` folder's parent:

    PYTHONPATH=tests python tests/release/make_fixtures.py tests/release/NAME

The folders beside this file are never made again: later code must open them as they are.
"""

import contextlib
import importlib
import inspect
import io
import json
import os
import pkgutil
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from dail.domains import open_domains
from dail.graphs.placeholders import shapes_of
from dail.locations import DATA
from examples import EXPERT, LEARNER, flags

import dail
from dail.checkpoint import save_variables
from dail.cli import COMMANDS, main
from dail.compgraph import build_compgraph
from dail.envs.making import Recipe
from dail.scenarios import load_scenario

HERE = Path(__file__).parent
PROJECT = Path("/tmp/dail-release")  # run folders store their project's path
NARROW = {"hidden": 8, "updates": 100}
SMALL = {
    "episodes": 2,
    "data": {"learner_play": 320, "expert_play": 100, "expert_task": 300, "proxy": 250},
    "model": NARROW,
    "tracker": NARROW,
    "maps": NARROW,
    "clone": {"updates": 100},
    "ddpg": {"hidden": 8},
}
TRANSFERS = {
    "every-method": ["mine.toml", "--finetune-steps", "120"],
    "gripper": ["panda-pick", "--method", "shadow", "--no-baselines"],
    "pixels": [
        *("reach-pixels", "--method", "shadow", "--no-baselines"),
        *flags({"pixels": {"steps": 100, "updates": 100}}),
    ],
    "recorded": ["recorded.toml", "--no-baselines"],
}
TRAININGS = {
    "killed-ddpg": ["robots:Point-v0", "--steps", "8000", "--ddpg.hidden", "16"],
    "killed-ppo": ["CartPole-v1", "--algo", "ppo", "--steps", "16000", "--net.hidden", "8"],
}
KEPT = ("best", "previous", "last")
EVERY_CYCLE = ["--episodes", "2", "--checkpoint-seconds", "0"]


def whole_graph(seed):
    with open_domains(load_scenario("push-all")) as domains:
        env = {d.name: shapes_of(d.proxy_layout.spec) | {"layout": d.layout} for d in domains}
    narrow = {name: {"hidden": [2]} for name in ("model", "tracker", "maps", "ddpg")}
    return build_compgraph(narrow | {"seed": seed}, env, is_transfer=True)


def command(*arguments):
    return [sys.executable, "-m", "dail", *map(str, arguments)]


def make_runs():
    """Returns the command of each run folder."""
    Path("mine.toml").write_text(EXPERT + LEARNER + "frame = { offset = [0.001, 0] }\n")
    text = (DATA / "scenarios" / "push-embodiment.toml").read_text()
    recorded = text.replace('policy = "../experts/push-3"', 'recordings = "arm-v0"')
    Path("recorded.toml").write_text(recorded)
    collect = command("collect", DATA / "experts/push-3", "--episodes", 10, "--out", "arm-v0")
    subprocess.run(collect, check=True)
    commands = {name: ["transfer", *each, *flags(SMALL)] for name, each in TRANSFERS.items()}
    for name, arguments in commands.items():
        subprocess.run(command(*arguments, "--out", name), check=True)
        run = Path(name, "run.json")
        run.write_text(run.read_text().replace(str(DATA), "/opt/dail/data"))
    for name, arguments in TRAININGS.items():
        commands[name] = ["train", *arguments, *EVERY_CYCLE]
        process = subprocess.Popen(command(*commands[name], "--out", name))
        while not all(Path(name, "checkpoints", f"{n}.safetensors").exists() for n in KEPT):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
        process.wait()
        shutil.rmtree(Path(name, "tensorboard"), ignore_errors=True)  # named after the host
    return commands


def record_actions():
    """Ten steps of every stored policy: its observations, and what it did."""
    arrays = {}
    for folder in [*map(Path, TRANSFERS), *sorted((DATA / "experts").iterdir())]:
        recipes = json.loads((folder / "run.json").read_text())["recipes"]
        for path in sorted((folder / "policies").iterdir()):
            env = Recipe(**recipes["expert" if path.stem == "expert" else "learner"]).make()
            policy, steps = dail.load_policy(folder, path.stem), []
            observation = env.reset(seed=0)[0]
            for _ in range(10):
                steps.append(observation | {"action": policy(observation)})
                observation = env.step(steps[-1]["action"])[0]
            for key in steps[0]:
                arrays[f"{folder.name}/{path.stem}/{key}"] = np.stack([s[key] for s in steps])
    np.savez_compressed("actions.npz", **arrays)


def save_groups():
    """Both save groups of a graph with every network, which are stored by position."""
    built = whole_graph(seed=1)
    save_variables(Path("expert-group.safetensors"), built.expert_save_vars)
    save_variables(Path("learner-group.safetensors"), built.learner_save_vars)


def parameters(value):
    try:
        return [name for name in inspect.signature(value).parameters if name != "self"]
    except (TypeError, ValueError):
        return None


def list_python():
    """Every public name that a module defines, with its parameters and its class's members."""
    modules = {}
    for found in pkgutil.walk_packages(dail.__path__, "dail."):
        if found.name == "dail.__main__":
            continue
        module, names = importlib.import_module(found.name), {}
        source = inspect.getsource(module)
        for name, value in vars(module).items():
            defined = re.search(rf"^(def |class |(\w+, )*){name}\b", source, re.MULTILINE)
            if name.startswith("_") or not (defined or name in getattr(module, "__all__", ())):
                continue
            is_own = getattr(value, "__module__", "").startswith("dail.")
            names[name] = parameters(value) if is_own else None
            for member in vars(value) if is_own and inspect.isclass(value) else ():
                if not member.startswith(("_", "model_")):
                    names[f"{name}.{member}"] = parameters(getattr(value, member))
        modules[found.name] = names
    return modules


def list_flags():
    found = {}
    for name in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
            main([name, "--help"])
        found[name] = sorted(set(re.findall(r"--[a-z][\w.-]*\w", text.getvalue())))
    return found


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    os.environ["PYTHONPATH"], os.environ["COLUMNS"] = str(HERE.parent.resolve()), "300"
    PROJECT.mkdir()
    shutil.copy(HERE / "958b76a" / "every-key.toml", PROJECT)
    with contextlib.chdir(PROJECT):
        commands = make_runs()
        record_actions()
        save_groups()
        scenario = load_scenario("every-key.toml").model_dump(
            mode="json", exclude_defaults=True, exclude={"path"}
        )
        interface = {"commands": commands, "every-key": scenario, "flags": list_flags()}
        sections = [f'"{key}": {json.dumps(value)}' for key, value in interface.items()]
        modules = [f'  "{key}": {json.dumps(value)}' for key, value in list_python().items()]
        sections.append('"python": {\n' + ",\n".join(modules) + "\n}")
        Path("interface.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")
    shutil.copytree(PROJECT, out, ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(PROJECT)
