import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import safetensors

import dail
from dail import load_policy
from dail.controllers.storage import save_controller
from dail.core.errors import InputError
from dail.core.locations import DATA
from dail.core.storage import load_arrays, save_arrays
from dail.policies.export import export
from dail.policies.store import load_controller

RELEASE = Path(__file__).parents[1] / "release" / "c13ac20"
ACTING = """
import sys, dail, numpy
for run, method in (each.split("/") for each in sys.argv[2:]):
    policy = dail.load_policy(f"{sys.argv[1]}/{run}", method)
    print(policy(policy.spec.to_env_observation(numpy.zeros(policy.spec.state_dim))).shape)
"""


def test_acting_needs_only_numpy_and_safetensors(tmp_path):
    for module in (dail, np, safetensors):
        folder = Path(module.__file__).parent
        for each in folder.parent.glob(folder.name + "*"):
            (tmp_path / each.name).symlink_to(each)
    policies = [str(RELEASE), "panda/direct", "planar/straight", "sled/pace"]
    command = [sys.executable, "-S", "-c", ACTING, *policies]
    done = subprocess.run(
        command, env={"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.stdout.split() == ["(8,)", "(2,)", "(1,)"], done.stderr


def test_a_policy_carries_the_constants_that_it_was_tuned_with(tmp_path):
    spec, controller = load_controller(RELEASE / "panda/policies/direct.safetensors")
    retuned = replace(controller, body=replace(controller.body, error_limit=1.25))
    save_controller(path := tmp_path / "policies/direct.safetensors", spec, retuned)
    assert load_controller(path)[1].body.error_limit == 1.25
    arrays, tree = load_arrays(path)
    [hand] = tree["controller"]["fields"]["source"]["fields"]["hands"]
    assert hand["fields"].pop("fast") == 0.5  # the default too
    save_arrays(path, arrays, tree)
    with pytest.raises(InputError, match=r"DirectHand\.fast"):
        load_controller(path)


def test_a_policy_that_was_stored_with_no_guard_holds_on_nan(tmp_path):
    run = DATA / "experts" / "fetch-reach"
    seen = {
        "observation": np.zeros(10),
        "achieved_goal": np.zeros(3),
        "desired_goal": np.full(3, np.nan),
    }
    policy = load_policy(run)
    assert not policy(seen).any() and "NaN" in policy.fault
    export(run, tmp_path / "policy.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    assert not session.run(None, {key: each[None].astype("f") for key, each in seen.items()})[
        0
    ].any()
