from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from scipy.special import softmax

import dail as package
from dail.controllers.storage import save_controller
from dail.core.folders import policy_file
from dail.core.locations import DATA
from dail.policies.export import export

RELEASED_RUN = Path(__file__).parents[1] / "release" / "958b76a" / "gripper"


def model(folder, body):
    """From Pendulum's observation `x` to its action `y`."""
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        policy (float[N, 3] x) => (float[N, 1] y)
        <float[3, 3] a = {{0.3, -0.2, 0.5, 0.1, 0.9, -0.4, 0.2, 0.1, -0.3}},
         float[1, 3] b = {{0.4, -0.6, 0.5}}, float[3] c = {{0.1, 0.2, -0.3}},
         int64[1] one = {{1}}, int64[1] two = {{2}}> {{ {body} }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "policy.onnx")
    return folder / "policy.onnx"


@pytest.mark.parametrize(
    "body",
    [
        "h = Gemm(x, a, c) r = Relu(h) y = Gemm<transB = 1, alpha = 0.5>(r, b)",
        "h = MatMul(x, a) n = LayerNormalization(h, c, c) y = ReduceMean<axes = [1]>(n)",
        "h = Sub(x, c) s = Sigmoid(h) m = Mul(s, h) y = Slice(m, one, two, one)",
        "h = Softmax(x) j = Concat<axis = 1>(h, x) y = ReduceMax<axes = [-1]>(j)",
    ],
)
def test_a_graph_acts_as_in_onnx_runtime_within_the_action_bounds(tmp_path, body):
    file = model(tmp_path, body)
    policy, session = package.load_expert(file, "Pendulum-v1"), onnxruntime.InferenceSession(file)
    for observation in np.random.default_rng(0).normal(0, 2, (10, 3)).astype("f"):
        expected = session.run(None, {"x": observation[None]})[0][0].clip(-2, 2)
        np.testing.assert_allclose(policy(observation), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("run", "env"),
    [(DATA / "experts" / "push-2", "dail/Push-v0"), (RELEASED_RUN, "dail/PandaPickAndPlace-v0")],
)
def test_dails_own_export_is_read_back_with_its_memory(tmp_path, run, env):
    export(run, tmp_path / "policy.onnx")
    read, own = package.load_expert(tmp_path / "policy.onnx", env), package.load_policy(run)
    env = gym.make(env)
    observation, _ = env.reset(seed=0)
    for _ in range(5):
        action = own(observation)
        np.testing.assert_allclose(read(observation), action, atol=1e-4)
        observation, *_ = env.step(action)


@pytest.mark.parametrize(
    ("body", "env", "cause"),
    [
        ("h = RandomNormalLike(x) y = ReduceMax<axes = [1]>(h)", "Pendulum-v1", "RandomNormalLike"),
        ("y = ReduceMax<axes = [1]>(x)", "MountainCarContinuous-v0", "input x of 3 numbers"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(refusal, tmp_path, body, env, cause):
    assert cause in refusal("evaluate", model(tmp_path, body), "--env", env)


def test_another_kind_of_file_is_refused(refusal, tmp_path):
    for name, cause in (
        ("a.onnx", "not an ONNX model"),
        ("a.zip", "model.save"),
        ("a.pt", "not an expert"),
    ):
        (tmp_path / name).write_text("weights")
        assert cause in refusal("evaluate", tmp_path / name, "--env", "Pendulum-v1")


def test_a_model_for_one_row_at_an_old_opset_goes_into_a_batched_export(tmp_path):
    text = """<ir_version: 6, opset_import: ["" : 11]>
        policy (float[1, 3] x) => (float[1, 1] y) <int64[3] cube = {1, 3, 1}> {
        r = Reshape(x, cube) s = Softmax(r) e = Selu(s)
        y = ReduceMax<axes = [1], keepdims = 0>(e) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "actor.onnx")
    expert = package.load_expert(tmp_path / "actor.onnx", "Pendulum-v1")
    save_controller(policy_file(tmp_path, "expert"), expert.spec, expert.controller)
    export(tmp_path, tmp_path / "again.onnx", "expert")
    rows = np.random.default_rng(0).normal(size=(5, 3)).astype("f")
    expected = 1.0507009873554805 * softmax(rows, axis=1).max(axis=1, keepdims=True)
    (exported,) = onnxruntime.InferenceSession(tmp_path / "again.onnx").run(
        None, {"observation": rows}
    )
    np.testing.assert_allclose(exported, expected, atol=1e-5)
    np.testing.assert_allclose([expert(row) for row in rows], expected, atol=1e-5)


def test_an_actor_that_ends_in_a_tanh_spans_the_bounds(tmp_path):
    policy = package.load_expert(
        model(tmp_path, "h = Gemm<transB = 1>(x, b) y = Tanh(h)"), "Pendulum-v1"
    )
    assert policy(np.array([1, 0, 0], "f")) == pytest.approx(2 * np.tanh(0.4))


def test_a_recurrent_state_is_fed_back(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
        policy (float[1, 3] obs, float[1, 3] h_in) => (float[1, 1] actions, float[1, 3] h_out)
        { h_out = Add(obs, h_in) actions = ReduceMax<axes = [1]>(h_out) }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "policy.onnx")
    policy = package.load_expert(tmp_path / "policy.onnx", "Pendulum-v1")
    assert [policy(np.full(3, 0.5, "f"))[0] for _ in range(3)] == [0.5, 1, 1.5]


def test_weights_in_a_second_file_travel_to_a_cluster(tmp_path):
    pytest.importorskip("ray")
    from dail.runs.sweeps.ray import _whole

    whole = onnx.load(model(tmp_path, "y = Gemm<transB = 1>(x, b)"))
    whole.graph.initializer[1].CopyFrom(onnx.numpy_helper.from_array(np.ones((1, 3), "f"), "b"))
    onnx.save(whole, tmp_path / "split.onnx", save_as_external_data=True, size_threshold=0)
    session = onnxruntime.InferenceSession(_whole(tmp_path / "split.onnx"))
    assert session.run(None, {"x": np.ones((1, 3), "f")})[0] == 3
