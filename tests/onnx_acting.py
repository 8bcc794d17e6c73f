import numpy as np
import onnxruntime

import dail
from dail.policies.export import export


def leaves(value, *path):
    if isinstance(value, dict | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, *path, str(key))
    else:
        yield "/".join(path) or "observation", value


def assert_exports_faithfully(run, method, env, folder):
    """Over a whole episode, with ONNX Runtime keeping its own memory."""
    export(run, folder / "policy.onnx", method)
    session, policy = (
        onnxruntime.InferenceSession(folder / "policy.onnx"),
        dail.load_policy(run, method),
    )
    names = [each.name for each in session.get_outputs()]
    inputs = {each.name: np.zeros((1, *each.shape[1:]), "f") for each in session.get_inputs()}
    observation, over = env.reset(seed=0)[0], False
    while not over:
        named = dict(leaves(observation))
        inputs |= {key: np.array([named[key]], "f") for key in inputs if key in named}
        outputs = dict(zip(names, session.run(None, inputs), strict=True))
        action = policy(observation)
        np.testing.assert_allclose(outputs.pop("action")[0], action, atol=1e-4)
        for name, value in policy._memory.items():  # any difference here would grow
            np.testing.assert_allclose(outputs[f"next_memory_{name}"], value, rtol=0, atol=1e-12)
        inputs |= {name.removeprefix("next_"): value for name, value in outputs.items()}
        observation, _, *ends, _ = env.step(action)
        over = any(ends)
