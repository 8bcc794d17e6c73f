import base64
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest

from dail.experts.pickles import as_array, read_pickle


class Trap:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_the_trap_is_one(tmp_path):
    pickle.loads(pickle.dumps(Trap(tmp_path / "sprung")))
    assert (tmp_path / "sprung").is_dir()


@pytest.mark.parametrize("place", ["policy_class", "policy.pth"])
def test_a_pickle_that_would_call_a_function_is_never_run(refusal, tmp_path, place):
    trap = pickle.dumps(Trap(tmp_path / "sprung"))
    policy = trap if place == "policy_class" else b"cstable_baselines3.sac.policies\nSACPolicy\n."
    weights = io.BytesIO()
    with zipfile.ZipFile(weights, "w") as archive:
        archive.writestr("archive/data.pkl", trap)
    with zipfile.ZipFile(tmp_path / "agent.zip", "w") as archive:
        data = {"policy_class": {":serialized:": base64.b64encode(policy).decode()}}
        archive.writestr("data", json.dumps(data))
        archive.writestr("policy.pth", weights.getvalue())
    assert "agent.zip" in refusal("evaluate", tmp_path / "agent.zip", "--env", "Pendulum-v1")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize(
    "value", [np.arange(6.0).reshape(2, 3).T, np.arange(3, dtype=">i2"), np.float32(1.5)]
)
def test_arrays_are_decoded_from_their_bytes(protocol, value):
    np.testing.assert_array_equal(as_array(read_pickle(pickle.dumps(value, protocol))), value)
