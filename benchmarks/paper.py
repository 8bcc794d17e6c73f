"""GAMA on the benchmark of Kim et al. 2020: six scenarios, and the state maps of its Table 1.

As in the paper, the maps get demonstrations of the alignment tasks and nothing else: no play, no
effector and no tracker. Both of the expert's policies are cloned from demonstrations.
"""

from contextlib import ExitStack
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from state_map import fit_cca, map_error

from dail.config import Settings
from dail.config.maps import AlignmentSettings
from dail.controllers.behaviours import Acting, Uniform
from dail.core.arrays import picking
from dail.core.episodes import hold_out, transitions
from dail.core.startup import start_tensorflow
from dail.core.storage import read_json, write_json
from dail.envs.making import Recipe, step_rate
from dail.evaluation.scores import evaluate
from dail.maps.gama.controller import Mapped
from dail.sampling.sampler import Sampler

FOLDER = str(Path(__file__).parent / "paper")
STEPS, NOISE = 20_000, 0.1  # of each set of demonstrations; the noise is a share of full torque
WALLS, CORNERS, ANYWHERE = (("Reach", {"goals": g}) for g in ("walls", "corners", "anywhere"))
# Each alignment: its task, the expert's settings, the learner's, and the scenarios that it serves.
ALIGNMENTS = {
    "dynamics": (WALLS, {}, {"gain": 10}, {"D-R2R": CORNERS, "D-R2P": ("Push", {})}),
    "embodiment": (WALLS, {"links": 3}, {}, {"E-R2R": CORNERS, "E-R2P": ("Push", {})}),
    "view-30": (WALLS, {"view_degrees": 30}, {}, {"V-R2R": CORNERS}),
    "view-180": (ANYWHERE, {"view_degrees": 180}, {}, {"V-R2W": ("Write", {})}),
}
POLES = {"pen-pen": "Pendulum", "pen-cart": "CartPole"}  # the expert; the learner is a pendulum


@dataclass(frozen=True)
class Demonstrator:
    """The environment's own `demonstrate`, as a controller."""

    sampler: Sampler

    def memory(self, count):
        return {}

    def act(self, state, memory):
        actions = self.sampler.robot.env.unwrapped.demonstrate(state)
        return self.sampler.spec.from_env_actions(actions), memory


def demonstrations(sampler, rng):
    env = sampler.robot.env.unwrapped
    behaviour = Acting(Demonstrator(sampler), NOISE / getattr(env, "gain", 1))
    episodes = sampler.steps(behaviour, STEPS, rng, horizon=getattr(env, "shown_steps", None))
    return [each.motion_only() for each in episodes]


def shapes(sampler, goal_dim):
    sizes = {"state_dim": sampler.spec.state_dim, "action_dim": sampler.spec.action_dim}
    return sizes | {"goal_dim": goal_dim, "type": "goal" if goal_dim else "no_goal"}


def align(expert, learner, goal_dim, settings, folder, rng):
    """The maps, a function that clones an expert from episodes, and both sides' demonstrations."""
    start_tensorflow()
    from dail.compgraph import build_compgraph
    from dail.maps.alignment.trainer import MapTrainer
    from dail.nn.fitting import fit_dynamics
    from dail.rl.ddpg.cloning import fit_clone

    env = {"expert": shapes(expert, goal_dim), "learner": shapes(learner, goal_dim)}
    own, both = (build_compgraph(settings, env, "ddpg", each) for each in (False, True))

    def clone(episodes):
        fit_clone(own, "expert", transitions(episodes), settings.clone, rng)
        return own.graph["expert"]["policy"].export()

    shown = [demonstrations(each, rng) for each in (expert, learner)]
    (theirs, their_check), (ours, our_check) = (map(transitions, hold_out(s)) for s in shown)
    clone(hold_out(shown[0])[0])
    fit_dynamics(own, "expert", theirs, settings.model, rng)
    own.groups["expert"].save(folder)
    both.groups["expert"].restore(folder)
    fit_dynamics(both, "learner", ours, settings.model, rng)
    weight = settings.maps.gama_adversarial
    same_rate = step_rate(expert.robot.env) == step_rate(learner.robot.env)
    checks = their_check, our_check
    MapTrainer(both, "gama", theirs, ours, weight, held_out=checks, same_rate=same_rate).fit(rng)
    return both.graph["learner"]["gama"], clone, shown


def state_map_rows(pair, nets, shown, fresh, true_signs):
    """The errors of GAMA's and CCA's maps on `fresh` episodes, in the expert's last columns.

    A true map multiplies each column by a sign. Where there are several, the nearest counts.
    """
    seen = transitions(fresh).state[:, : nets.size]
    sizes = nets.state_map.weights[-1].shape[1], nets.size
    maps = {"gama": nets.state_map.export(), "CCA": fit_cca(*shown, *sizes).predict}
    rows = []
    for name, each in maps.items():
        errors = [map_error(each(seen)[:, -nets.size :], seen * signs) for signs in true_signs]
        rows.append({"pair": pair, "map": name} | min(errors, key=itemgetter("error")))
    return rows


def run_reachers(name, settings, folder, open_env):
    (task, goals), theirs, ours, targets = ALIGNMENTS[name]
    rng = np.random.default_rng(settings.seed)
    expert, learner = (open_env(f"reachers:paper/{task}-v0", goals | k) for k in (theirs, ours))
    nets, clone, shown = align(expert, learner, 2, settings, folder, rng)
    rows = []
    if theirs.get("view_degrees") == 180:
        fresh = demonstrations(learner, rng)
        rows += state_map_rows("reach2-tp", nets, shown, fresh, [[-1, -1, -1, -1, 1, 1]])
    whole = picking(list(range(learner.spec.state_dim)), learner.spec.state_dim)
    maps = nets.state_map.export(), nets.action_map.export(), whole, nets.size, False
    for scenario, (task, goals) in targets.items():
        expert, learner = (open_env(f"reachers:paper/{task}-v0", goals | k) for k in (theirs, ours))
        behaviours = {
            "gama": Acting(Mapped(clone(demonstrations(expert, rng)), *maps)),
            "own": Acting(Demonstrator(learner)),
            "random": Uniform(learner.spec.action_dim),
        }
        scores = {
            key: evaluate(learner, each, settings.episodes, np.random.default_rng(settings.seed))
            for key, each in behaviours.items()
        }
        gama, own, random = (each["mean_return"] for each in scores.values())
        rates = {"success": scores["gama"]["rate"], "demonstrator": scores["own"]["rate"]}
        rows.append({"scenario": scenario, "scaled": (gama - random) / (own - random)} | rates)
    return rows


def run_poles(name, settings, folder, open_env):
    rng = np.random.default_rng(settings.seed)
    expert, learner = (open_env(f"pendulums:paper/{n}-v0", {}) for n in (POLES[name], "Pendulum"))
    # A cart's push turns the pole one way above the hinge, and the other way below it.
    maps = settings.maps.model_copy(update={"action_map_sees_state": True})
    settings = settings.model_copy(update={"maps": maps})
    nets, _, shown = align(expert, learner, 0, settings, folder, rng)
    fresh = demonstrations(learner, rng)
    return state_map_rows(name, nets, shown, fresh, [[1, 1, 1], [1, -1, -1]])  # or in a mirror


def main(
    out: Path = Path("runs/paper"),
    seeds: int = 3,
    first_seed: int = 0,
    only: tuple[str, ...] = (*ALIGNMENTS, *POLES),
    episodes: int = 50,
    maps: AlignmentSettings = AlignmentSettings(),  # noqa: B008 (it is frozen)
) -> None:
    rows = []
    for seed in range(first_seed, first_seed + seeds):
        for name in only:
            changes = [f"{k}={v}" for k, v in maps.model_dump(exclude_defaults=True).items()]
            folder = out / "-".join([name, *changes, f"seed{seed}"])
            if not (folder / "rows.json").exists():
                with ExitStack() as stack:

                    def open_env(env, kwargs):
                        return stack.enter_context(Sampler.of(Recipe(env, kwargs, FOLDER), 32))

                    run = run_poles if name in POLES else run_reachers
                    found = run(
                        name, Settings(seed=seed, episodes=episodes, maps=maps), folder, open_env
                    )
                write_json(folder / "rows.json", {"rows": found})
            rows += read_json(folder / "rows.json")["rows"]
    for keys, worst in ((["scenario"], "min"), (["pair", "map"], "max")):
        if table := [row for row in rows if keys[0] in row]:
            summary = pd.DataFrame(table).groupby(keys).agg(["mean", worst])
            summary.columns = summary.columns.map(", ".join)
            print(summary.reset_index().to_markdown(index=False, floatfmt=".3f"), end="\n\n")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
