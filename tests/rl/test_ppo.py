import json

import numpy as np
import pytest

from dail.compgraph import build_compgraph
from dail.rl.ppo.agent import advantages
from dail.rl.ppo.graph import value_loss


@pytest.mark.parametrize(("terminated", "expected"), [(False, [1.75, 3]), (True, [1.25, 1])])
def test_advantages_bootstrap_on_a_time_limit_only(terminated, expected):
    # Errors: 1 + .5 * 2 - 1 = 1, then 3 + .5 * 4 - 2 = 3, or 3 - 2 = 1 on termination.
    found = advantages(np.array([1.0, 3]), np.array([1.0, 2, 4]), terminated, 0.5, 0.5)
    np.testing.assert_allclose(found, expected)


def test_value_losses_by_hand():
    value, old, target = np.float32([[1, 2], [0, 0], [2, 0]])
    assert float(value_loss(value, old, target, None)) == (1 + 4) / 2
    assert float(value_loss(value, old, target, 0.5)) == 0.5 * (1.5**2 + 4) / 2


def test_the_policy_stops_at_the_kl_limit():
    built = build_compgraph(
        {}, {"expert": {"state_dim": 3, "action_dim": 2, "type": "goal"}}, "ppo"
    )
    nets, ones = built.graph["expert"]["policy"], np.ones((4, 4), "f")
    losses = built.targets["expert"]["ppo"].python_function(
        ones[:, :3], ones[:, :2], ones[0], ones[0], ones, ones[0]
    )
    assert losses["kl"] > nets.settings.kl_limit
    assert not nets.policy.spread.numpy().any()
    assert nets.value.net.biases[-1].numpy().any()


@pytest.mark.parametrize("network", ["fcnet", "small", "large", "mlp"])
@pytest.mark.slow
def test_each_network_learns(dail, tmp_path, network):
    options = ["--ppo.cycle-steps", 512, "--ppo.batch-size", 64, "--steps", 15000, "--copies", 64]
    dail(
        "train",
        "robots:Bandit-v0",
        "--algo",
        "ppo",
        "--network",
        network,
        *options,
        "--out",
        tmp_path,
    )
    assert json.loads((tmp_path / "results.json").read_text())["mean_return"] > 0.4  # chance: 0


@pytest.mark.parametrize("trunk", ["--net.no-shared-trunk", "--net.shared-trunk"])
def test_images_get_the_nature_cnn_which_learns(dail, tmp_path, trunk):
    options = [trunk, "--ppo.cycle-steps", 128, "--ppo.epochs", 4, "--steps", 512, "--episodes", 20]
    dail("train", "robots:Lamp-v0", "--algo", "ppo", *options, "--out", tmp_path)
    assert json.loads((tmp_path / "results.json").read_text())["mean_return"] == 1
