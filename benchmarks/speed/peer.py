"""One measurement of Stable-Baselines3 or SBX, in their own environment. Prints JSON for run.py."""

import argparse
import json
import time

import numpy as np
import torch
from stable_baselines3 import DDPG, PPO, HerReplayBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from dail.envs.making import Recipe
from dail.evaluation.scores import score, validation_episodes
from dail.sampling.sampler import Sampler

BATCH = 128


def ddpg(peer: str, env: str, settings: str, seed: int):
    """`published` is RL Baselines3 Zoo's DDPG entry for FetchReach; `ours` is dail's defaults."""
    planar, copies = env.startswith("dail/"), 1 if settings == "published" else 8
    envs = VecNormalize(DummyVecEnv([Recipe(env).make] * copies), norm_reward=False, clip_obs=5)
    chosen = {"gamma": 0.95, "learning_starts": 1000, "policy_kwargs": {"net_arch": [256] * 3}}
    chosen |= {"learning_rate": 1e-3, "batch_size": 256}
    if settings == "ours":
        chosen = {
            "gamma": 0.975 if planar else 0.97,
            "learning_rate": 2e-3,
            "batch_size": BATCH,
            "tau": 0.025,  # dail moves its targets twice as far, half as often
            "learning_starts": 8000 if planar else 1500,
            "train_freq": (3200 if planar else 800) // copies,
            "gradient_steps": 800,
            "policy_kwargs": {"net_arch": [128] * 3},
        }
    algorithm = DDPG
    if peer == "SBX":  # its DDPG takes no dict observations
        from sbx import TD3 as algorithm

        chosen |= {"policy_delay": 1, "target_policy_noise": 0.0}
        chosen["policy_kwargs"]["n_critics"] = 1
    actions = envs.action_space.shape
    return algorithm(
        "MultiInputPolicy",
        envs,
        action_noise=NormalActionNoise(np.zeros(actions), np.full(actions, 0.2)),
        replay_buffer_class=HerReplayBuffer,
        replay_buffer_kwargs={"n_sampled_goal": 4, "goal_selection_strategy": "future"},
        seed=seed,
        **chosen,
    )


class Predicting:
    """A peer's model as a dail behaviour, so that both sides are validated by the same code."""

    def __init__(self, model, spec) -> None:
        self.model, self.spec = model, spec

    def start(self, count, rng):
        def decide(states):
            parts = np.split(states, [self.spec.achieved.start, self.spec.desired.start], axis=1)
            seen = dict(zip(("observation", "achieved_goal", "desired_goal"), parts, strict=True))
            actions = self.model.predict(self.model.env.normalize_obs(seen), deterministic=True)[0]
            return actions, actions

        return decide


def solve(peer: str, env: str, settings: str, seed: int) -> None:
    """Train until validation reaches 0.9, on dail's schedule. run.py times the process."""
    model, sampler = ddpg(peer, env, settings, seed), Sampler.of(Recipe(env))
    behaviour, rng = Predicting(model, sampler.spec), np.random.default_rng(seed)
    more, success = model.learning_starts + 800, 0.0
    while success < 0.9:
        model.learn(more, reset_num_timesteps=False)
        success = score(validation_episodes(sampler, behaviour, 0.9, rng))["rate"]
        print(json.dumps({"steps": model.num_timesteps, "success": success}), flush=True)
        more = min(model.num_timesteps // 4, 40_000)


def updates(peer: str) -> None:
    model = ddpg(peer, "FetchReach-v4", "ours", 0)
    model.learn(1600)  # fills the buffer, and compiles
    model.set_logger(Logger(None, []))
    done, started = 0, time.perf_counter()
    while time.perf_counter() - started < 8:
        model.train(gradient_steps=400, batch_size=BATCH)  # which waits for the losses
        done += 400
    print(json.dumps({"rate": done / (time.perf_counter() - started)}))


def ppo() -> None:
    envs = VecNormalize(DummyVecEnv([Recipe("InvertedPendulum-v5").make] * 8))
    model = PPO("MlpPolicy", envs, 5e-4, n_steps=256, batch_size=128, n_epochs=10, seed=0)
    model.learn(2048)
    started = time.perf_counter()
    model.learn(50_000)
    print(json.dumps({"rate": model.num_timesteps / (time.perf_counter() - started)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["updates", "solve", "ppo"])
    parser.add_argument("peer", choices=["SB3", "SBX"])
    parser.add_argument("--env")
    parser.add_argument("--settings", choices=["ours", "published"])
    parser.add_argument("--seed", type=int)
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    torch.set_num_threads(given.threads)
    if given.measure == "solve":
        solve(given.peer, given.env, given.settings, given.seed)
    elif given.measure == "updates":
        updates(given.peer)
    else:
        ppo()
