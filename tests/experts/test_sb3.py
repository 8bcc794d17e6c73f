"""Against Stable-Baselines3 itself, which the sb3 extra installs."""

import json
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from experts.test_pickles import Trap
from onnx_acting import assert_exports_faithfully

import dail as package
from examples import LEARNER, TINY, write_scenario

sb3, contrib, torch = map(pytest.importorskip, ("stable_baselines3", "sb3_contrib", "torch"))
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402

PLAIN, GOALS = "Pendulum-v1", "robots:Gantry-v0"
HER = {"replay_buffer_class": sb3.HerReplayBuffer}


def agent(kind, env, folder, normalised=False, **options):
    """Untrained, but with weights and moments large enough to matter."""
    vector = DummyVecEnv([lambda: gym.make(env)])
    if normalised:
        vector = VecNormalize(vector, clip_obs=1.5)
        vector.reset()
        for _ in range(30):
            vector.step(np.array([vector.action_space.sample()]))
        vector.save(folder / "vecnormalize.pkl")
    if issubclass(kind, sb3.common.off_policy_algorithm.OffPolicyAlgorithm):
        options["buffer_size"] = 100
    model = kind("MultiInputPolicy" if env == GOALS else "MlpPolicy", vector, seed=0, **options)
    for parameter in model.policy.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.save(folder / "agent.zip")
    return model, vector.normalize_obs if normalised else lambda seen: seen


def assert_acts_like(policy, model, normalise, env):
    env = gym.make(env)
    observation, _ = env.reset(seed=0)
    for _ in range(8):
        expected = model.predict(normalise(observation), deterministic=True)[0]
        np.testing.assert_allclose(policy(observation), expected, atol=1e-4)
        observation, *_ = env.step(expected)


@pytest.mark.parametrize(
    ("kind", "env", "normalised", "options"),
    [
        (sb3.PPO, PLAIN, True, {}),
        (sb3.PPO, "CartPole-v1", False, {}),
        (sb3.PPO, PLAIN, False, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        (sb3.A2C, GOALS, True, {"policy_kwargs": {"activation_fn": torch.nn.GELU}}),
        (contrib.TRPO, PLAIN, False, {"policy_kwargs": {"net_arch": {"pi": [9], "vf": [5]}}}),
        (sb3.SAC, PLAIN, False, {"use_sde": True}),
        (sb3.SAC, GOALS, True, HER),
        (sb3.TD3, PLAIN, True, {"policy_kwargs": {"activation_fn": torch.nn.ELU}}),
        (sb3.DDPG, GOALS, False, HER),
        (contrib.TQC, GOALS, True, HER),
    ],
)
def test_an_agent_gives_its_own_deterministic_actions(tmp_path, kind, env, normalised, options):
    model, normalise = agent(kind, env, tmp_path, normalised, **options)
    normalizer = tmp_path / "vecnormalize.pkl" if normalised else None
    assert_acts_like(
        package.load_expert(tmp_path / "agent.zip", env, normalizer), model, normalise, env
    )


@pytest.mark.parametrize(
    ("kind", "env", "options", "cause"),
    [
        (contrib.RecurrentPPO, PLAIN, {}, "RecurrentActorCriticPolicy"),
        (sb3.DQN, "CartPole-v1", {}, "DQNPolicy"),
        (sb3.PPO, PLAIN, {"policy_kwargs": {"activation_fn": torch.nn.Hardswish}}, "Hardswish"),
        (sb3.PPO, "MountainCarContinuous-v0", {}, "is for another environment"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(refusal, tmp_path, kind, env, options, cause):
    policy = "MlpLstmPolicy" if kind is contrib.RecurrentPPO else "MlpPolicy"
    kind(policy, env, **options).save(tmp_path / "agent.zip")
    assert cause in refusal("evaluate", tmp_path / "agent.zip", "--env", PLAIN)


def test_a_normalizer_that_would_call_a_function_is_never_run(refusal, tmp_path):
    agent(sb3.PPO, PLAIN, tmp_path)
    (tmp_path / "trap.pkl").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    arguments = tmp_path / "agent.zip", "--env", PLAIN, "--normalizer", tmp_path / "trap.pkl"
    assert "is not the vecnormalize.pkl" in refusal("evaluate", *arguments)
    assert not (tmp_path / "sprung").exists()


def test_an_agent_is_scored_at_home(dail, refusal, tmp_path):
    agent(sb3.PPO, PLAIN, tmp_path)
    row = json.loads(
        dail("evaluate", tmp_path / "agent.zip", "--env", PLAIN, "--episodes", 2, "--json")
    )
    assert row["rate"] is None and -2000 < row["mean_return"] < -500
    assert "needs --env" in refusal("evaluate", tmp_path / "agent.zip")


def test_a_transfer_from_an_agent_exports(tmp_path):
    agent(sb3.SAC, GOALS, tmp_path, normalised=True, **HER)
    expert = (
        f'[expert]\nenv = "{GOALS}"\neffector = "observation[4:6]"\nobjects = "observation[0:2]"\n'
        'policy = "agent.zip"\nnormalizer = "vecnormalize.pkl"'
    )
    settings = TINY | {"method": "shadow", "baselines": False}
    package.transfer(write_scenario(tmp_path, expert + LEARNER), tmp_path / "run", **settings)
    assert_exports_faithfully(tmp_path / "run", None, gym.make("Scara-v0"), tmp_path)


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.SAC])
def test_the_onnx_that_its_manual_exports_is_read(tmp_path, kind):
    model, same = agent(kind, "MountainCarContinuous-v0", tmp_path)

    class Deterministic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = model.policy if kind is sb3.PPO else model.policy.actor

        def forward(self, observation):
            return self.inner(observation, deterministic=True)

    file = tmp_path / "agent.onnx"
    torch.onnx.export(Deterministic(), torch.zeros(1, 2), file, opset_version=17, dynamo=False)
    policy = package.load_expert(file, "MountainCarContinuous-v0")
    assert_acts_like(policy, model, same, "MountainCarContinuous-v0")


@pytest.mark.parametrize(
    "activation", [partial(torch.nn.LeakyReLU, negative_slope=0.3), partial(torch.nn.ELU, 0.4)]
)
def test_an_activations_parameter_is_kept(tmp_path, activation):
    model, same = agent(sb3.PPO, PLAIN, tmp_path, policy_kwargs={"activation_fn": activation})
    assert_acts_like(package.load_expert(tmp_path / "agent.zip", PLAIN), model, same, PLAIN)


def test_an_agent_that_was_trained_under_rescale_action(tmp_path):
    wrapped = gym.wrappers.RescaleAction(gym.make(PLAIN), np.float32(-1), np.float32(1))
    model = sb3.SAC("MlpPolicy", wrapped, buffer_size=10, seed=0)
    model.save(tmp_path / "agent.zip")
    seen = wrapped.reset(seed=0)[0]
    ours = package.load_expert(tmp_path / "agent.zip", PLAIN)(seen)
    np.testing.assert_allclose(ours, 2 * model.predict(seen, deterministic=True)[0], atol=1e-5)


@pytest.mark.parametrize("kind", [sb3.A2C, sb3.SAC])
@pytest.mark.parametrize("normalised", [False, True])
def test_a_normalizer_beside_an_agent_is_used_only_if_it_is_its_own(tmp_path, kind, normalised):
    agent(kind, PLAIN, tmp_path, True)
    model, normalise = agent(kind, PLAIN, tmp_path, normalised)
    model.learn(20).save(tmp_path / "agent.zip")
    if normalised:
        model.get_vec_normalize_env().save(tmp_path / "vecnormalize.pkl")
    assert_acts_like(package.load_expert(tmp_path / "agent.zip", PLAIN), model, normalise, PLAIN)


def test_a_lost_normalizer_is_asked_for(tmp_path):
    model, _ = agent(sb3.A2C, PLAIN, tmp_path, True)
    model.learn(5).save(tmp_path / "agent.zip")
    (tmp_path / "vecnormalize.pkl").unlink()
    with pytest.raises(package.InputError, match="behind VecNormalize"):
        package.load_expert(tmp_path / "agent.zip", PLAIN)
    assert package.load_expert(tmp_path / "agent.zip", PLAIN, "none").spec.action_dim == 1
