"""dail's rates, after compiling. Prints JSON for run.py."""

import json
import os
import sys
import time
from itertools import pairwise

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the dail command does

import numpy as np

from dail.config import TrainSettings
from dail.core.episodes import count_steps
from dail.core.startup import start_tensorflow
from dail.envs.making import Recipe
from dail.runs.training import check_trainable
from dail.sampling.sampler import Sampler

start_tensorflow()

from dail.compgraph import build_compgraph  # noqa: E402
from dail.nn.block import Block  # noqa: E402
from dail.nn.placeholders import feed, shapes_of  # noqa: E402
from dail.rl.ddpg.agent import ROUNDS, DDPGAgent  # noqa: E402
from dail.rl.ppo.agent import PPOAgent  # noqa: E402

HIDDEN, BATCH = (128, 128, 128), 128


def rate(work, seconds: float) -> float:
    """What `work` returns, summed, per second. Its first call is not counted."""
    work()
    done, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        done += work()
    return done / (time.perf_counter() - started)


def updates() -> dict[str, float]:
    """An update is the peers' one: a relabelled batch, a critic step and an actor step."""
    settings = TrainSettings(network="mlp", net={"hidden": HIDDEN, "activation": "relu"})
    sampler, rng = Sampler.of(Recipe("FetchReach-v4")), np.random.default_rng(0)
    compgraph = build_compgraph(settings, {"expert": shapes_of(sampler.spec)}, "ddpg")
    checked = check_trainable(sampler, settings)
    agent = DDPGAgent(compgraph, "expert", sampler, settings, 10_000, *checked)
    agent.cycle(10_000, 0.0, rng)
    block = Block(*(compgraph.targets["expert"][name] for name in ("critic", "actor")))

    def run_block() -> int:
        sample = agent.buffer.sample(ROUNDS * BATCH, 0.8, rng)._asdict()
        del sample["failed"]
        sample["is_not_terminal"] = 1.0 - sample.pop("terminated")
        stacks = {key: v.reshape(ROUNDS, BATCH, *v.shape[1:]) for key, v in sample.items()}
        return block(*[feed(compgraph.ph["expert"], **stacks)] * 2) and ROUNDS

    left, right = rng.random((BATCH, HIDDEN[0]), "f"), rng.random(HIDDEN[:2], "f")
    peak = rate(lambda: 2 * (left @ right).size * HIDDEN[0], 2)
    per_second = rate(run_block, 8)
    # Three passes through each hidden matrix when it learns, and one when it is only read: the
    # critic learns and is passed through twice for the actor, which learns; each has a target.
    flops = (3 + 2 + 3 + 2) * 2 * BATCH * sum(m * n for m, n in pairwise(HIDDEN))
    return {"rate": per_second, "gflops": per_second * flops / 1e9, "peak_gflops": peak / 1e9}


def ppo() -> dict[str, float]:
    settings = TrainSettings(algo="ppo", ppo={"kl_limit": 0})
    sampler, rng = Sampler.of(Recipe("InvertedPendulum-v5")), np.random.default_rng(0)
    compgraph = build_compgraph(settings, {"expert": shapes_of(sampler.spec)}, "ppo")
    agent = PPOAgent(compgraph, "expert", sampler)
    agent.cycle(10**6, 0.0, rng)
    steps, started = 0, time.perf_counter()
    while steps < 50_000:
        steps += count_steps(agent.cycle(10**6, 0.0, rng)[0])
    return {"rate": steps / (time.perf_counter() - started)}


if __name__ == "__main__":
    print(json.dumps({"updates": updates, "ppo": ppo}[sys.argv[1]]()))
