"""Makes a release's fixtures: what its users stored, and how those policies act.

Run it with that release installed, from the `tests` folder's parent:

    PYTHONPATH=tests python tests/release/make_fixtures.py tests/release/NAME

The folders beside this file are never made again: later code must open them as they are.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import wrists

import dail
from dail.core.locations import DATA
from dail.envs.making import Recipe
from examples import EXPERT, LEARNER, PICKER, flags

TESTS = Path(__file__).resolve().parents[1]
PROJECT = Path("/tmp/dail-release")  # run folders store their project's path
STEPS = 80  # of each policy that are recorded, which takes a picking robot past its grasp

NARROW = {"hidden": 8, "updates": 100}
SMALL = {
    "episodes": 2,
    "spare_cores": 0,
    "data": {"learner_play": 320, "expert_play": 100, "expert_task": 300, "proxy": 250},
    "model": NARROW,
    "tracker": NARROW,
    "maps": NARROW | {"restarts": 2},
    "clone": {"updates": 100},
    "ddpg": {"hidden": 8},
}
GRASPING = SMALL | {
    "data": {"learner_play": 1000, "expert_play": 400, "expert_task": 800},
    "model": {"hidden": 32, "updates": 1500},
    "tracker": {"hidden": 32, "updates": 500},
}
WALKING = SMALL | {
    "walking": NARROW | {"steps": 600, "rounds": 2, "expert_play": 1500, "model": NARROW}
}
GROUNDING = SMALL | {
    "grounded": {"steps": 1500, "expert_steps": 600, "updates": 100, "model": NARROW}
}

SLED = 'env = "walkers:Sled-v0"\ngoal = "observation[0:2]"\nvelocity = "observation[2]"\n'
BALANCER = 'env = "bodies:Balancer-v0"\n'
SCENARIOS = {
    "planar": EXPERT + LEARNER,
    "picker": f'[expert]{PICKER}policy = "foreign:pick"\n[learner]{PICKER}'
    "kwargs = { step = 0.03, block = 0.05, sign = -1 }\n",
    "wrist": f'{wrists.EXPERT}[learner]{wrists.table("ArmKey", "xyzw")}joints = "joints"\n',
    "cart": '[expert]\nenv = "walkers:Puck-v0"\npolicy = "walkers:round_the_pillar"\n'
    '[learner]\nenv = "walkers:Cart-v0"\nframe = { scale = 0.5 }\n'
    'base = { rotation = "observation[0]", format = "angle" }\n',
    "sled": f'[expert]\n{SLED}policy = "walkers:keep_the_pace"\n[learner]\n{SLED}',
    "balancer": f'[expert]\n{BALANCER}policy = "bodies:balance"\n[learner]\n{BALANCER}'
    "kwargs = { damping = 8, wiring = [[0, -2], [1.5, 0.5]] }\n",
}
FOLLOWING = ["--method", "shadow", "direct", "replay", "--no-baselines"]
TRANSFERS = {
    "planar": ["planar.toml", "--finetune-steps", "120", *flags(SMALL)],
    "picker": ["picker.toml", *FOLLOWING, "--cover-workspace", "False", *flags(GRASPING)],
    "wrist": ["wrist.toml", *FOLLOWING, *flags(SMALL)],
    "panda": ["panda-pick", "--method", "direct", "--no-baselines", *flags(SMALL)],
    "cart": ["cart.toml", *flags(WALKING)],
    "sled": ["sled.toml", *flags(WALKING)],
    "balancer": ["balancer.toml", *flags(GROUNDING)],
    "onnx": [
        *("planar.toml", "--policy", "expert.onnx", "--method", "shadow", "--no-baselines"),
        *flags(SMALL),
    ],
}
TRAININGS = {
    "killed-ddpg": ["robots:Point-v0", "--steps", "8000", "--ddpg.hidden", "16"],
    "killed-ppo": ["CartPole-v1", "--algo", "ppo", "--steps", "16000", "--net.hidden", "8"],
}
DATASETS = {"minari": "arm-v0", "lerobot": "arm-lerobot", "robomimic": "arm.hdf5"}


def command(*arguments):
    return [sys.executable, "-m", "dail", *map(str, arguments)]


def run(*arguments):
    subprocess.run(command(*arguments), check=True)


def make_onnx_expert():
    """An expert with a memory: a transfer to the expert's own robot, exported."""
    Path("home.toml").write_text(EXPERT + EXPERT.replace("expert", "learner").split("policy")[0])
    options = ["--method", "shadow", "--clone-expert", "--no-baselines", *flags(SMALL)]
    run("transfer", "home.toml", *options, "--out", "home")
    run("export", "home", "--out", "expert.onnx")
    shutil.rmtree("home")
    Path("home.toml").unlink()


def make_runs():
    """Returns the command of each run folder."""
    for name, text in SCENARIOS.items():
        Path(f"{name}.toml").write_text(text)
    make_onnx_expert()
    commands = {name: ["transfer", *arguments] for name, arguments in TRANSFERS.items()}
    for name, arguments in commands.items():
        run(*arguments, "--out", name)
        Path(name, "paths.png").unlink(missing_ok=True)
        record = Path(name, "run.json")
        record.write_text(record.read_text().replace(str(DATA), "/opt/dail/data"))
    for name, arguments in TRAININGS.items():
        commands[name] = ["train", *arguments, "--episodes", "2", "--checkpoint-seconds", "0"]
        process = subprocess.Popen(command(*commands[name], "--out", name))
        checkpoints = [Path(name, "checkpoints", f"{n}.safetensors") for n in ("best", "previous")]
        while not all(map(Path.exists, [*checkpoints, checkpoints[0].with_stem("last")])):
            time.sleep(0.01)
        process.kill()
        process.wait()
        shutil.rmtree(Path(name, "tensorboard"), ignore_errors=True)  # named after the host
    for format, name in DATASETS.items():
        expert = DATA / "experts" / "push-3"
        run("collect", expert, "--episodes", 2, "--format", format, "--out", name)
    return commands


def record_actions():
    """The start of an episode of every stored policy: its states, and what it did."""
    arrays = {}
    for folder in map(Path, TRANSFERS):
        recipes = json.loads((folder / "run.json").read_text())["recipes"]
        for path in sorted((folder / "policies").iterdir()):
            recipe = Recipe(**recipes["expert" if path.stem == "expert" else "learner"])
            env = gym.wrappers.TimeLimit(recipe.make(), STEPS)
            policy = dail.load_policy(folder, path.stem)
            states, actions = [], []
            observation = env.reset(seed=0)[0]
            while True:
                states.append(policy.spec.to_state(observation))
                actions.append(policy(observation))
                observation, _, *ends, _ = env.step(actions[-1])
                if any(ends):
                    break
            arrays[f"{folder.name}/{path.stem}/state"] = np.stack(states)
            arrays[f"{folder.name}/{path.stem}/action"] = np.stack(actions)
    np.savez_compressed("actions.npz", **arrays)


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    os.environ["PYTHONPATH"] = os.pathsep.join([str(TESTS), str(Path(dail.__file__).parents[1])])
    PROJECT.mkdir()
    with contextlib.chdir(PROJECT):
        Path("commands.json").write_text(json.dumps(make_runs(), indent=1) + "\n")
        record_actions()
    shutil.copytree(PROJECT, out, ignore=shutil.ignore_patterns(".*"))
    shutil.rmtree(PROJECT)
