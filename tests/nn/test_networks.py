import numpy as np
import pytest
import tensorflow as tf

from dail.config import TrainSettings
from dail.config.networks import NetworkSettings
from dail.core.errors import InputError
from dail.nn.heads import PolicyHead, RatioHead, ValueHead
from dail.nn.mlp import MLP, _layer_norm, fan_in_uniform, variable
from dail.nn.networks import build_network
from dail.nn.optimiser import Adam

SHAPES = {"state_dim": 11, "action_dim": 3}


def rng():
    return np.random.default_rng(0)


def head(kind, network, shapes=SHAPES, **options):
    return kind(shapes, TrainSettings(network=network, net=options), rng())


def test_fcnet_has_normalised_columns():
    for kind, last in ((PolicyHead, 0.01), (ValueHead, 1.0)):
        net = head(kind, "fcnet").net
        for weights, bias, norm in zip(net.weights, net.biases, (1, 1, last), strict=True):
            np.testing.assert_allclose(np.linalg.norm(weights, axis=0), norm, rtol=1e-5)
            assert not bias.numpy().any()
    assert net.forward(tf.zeros((2, 11)))[1].shape == (2, 256)


@pytest.mark.parametrize(("free", "outputs"), [(True, 3), (False, 6)])
def test_free_log_deviations_start_at_zero(free, outputs):
    policy = head(PolicyHead, "fcnet", free_logstd=free)
    assert policy.net.weights[-1].shape[1] == outputs
    np.testing.assert_array_equal(policy(tf.zeros((1, 11))).log_std, [[0, 0, 0]])


def test_a_frozen_network_has_nothing_to_train():
    net = build_network("fcnet", 4, 2, 0.01, 2, NetworkSettings(), rng(), trainable=False)
    assert net.variables
    assert not net.trainable_variables


@pytest.mark.parametrize(
    ("name", "sizes", "rows"), [("small", (11, 5, 3), 1), ("large", (110, 57, 30), 6)]
)
def test_small_and_large(name, sizes, rows):
    policy = head(PolicyHead, name)
    assert tuple(weights.shape[1] for weights in policy.net.weights[:-1]) == sizes
    assert all(0.03 < np.abs(weights).max() <= 0.05 for weights in policy.net.weights[:-1])
    assert policy.default_rate == pytest.approx(9e-4 / sizes[1] ** 0.5)
    policy.spread.assign_add(np.full((rows, 3), 0.1, "f"))
    np.testing.assert_allclose(policy.log_std(), (-1 + 0.1 * rows) / 2, rtol=1e-6)


def test_mlp_is_orthogonal():
    weights = head(ValueHead, "mlp").net.weights[1].numpy()
    np.testing.assert_allclose(weights.T @ weights, 2 * np.eye(64), atol=1e-5)


def test_the_inverse_temperature_multiplies_the_logits():
    shapes, state = {"state_dim": 2, "action_dim": 1, "choices": 4}, np.ones((1, 2), "f")
    plain, cold = (head(PolicyHead, "mlp", shapes, inverse_temperature=t) for t in (1, 3))
    np.testing.assert_allclose(cold(state).parameters, 3 * plain(state).parameters, rtol=1e-6)
    np.testing.assert_allclose(cold.export().parameters(state), cold(state).parameters, rtol=1e-4)


def test_the_ratio_does_not_overflow():
    ratio = head(RatioHead, "mlp")
    ratio.net.biases[-1].assign([100.0])
    assert ratio(tf.zeros((1, 11))).numpy() == [100]


def test_the_nature_cnn_reads_either_layout_in_tensorflow_and_numpy():
    images, outputs = rng().integers(256, size=(2, 36, 44, 3), dtype=np.uint8), []
    for batch in (images, images.transpose(0, 3, 1, 2)):
        net = build_network(
            "nature_cnn",
            batch[0].size,
            2,
            1.0,
            2,
            NetworkSettings(),
            rng(),
            image_shape=batch.shape[1:],
        )
        outputs += [net(batch), net.export()(batch.reshape(2, -1).astype("f"))]
    assert [tuple(k.shape) for k in net.stack.kernels] == [
        (8, 8, 3, 32),
        (4, 4, 32, 64),
        (3, 3, 64, 64),
    ]
    np.testing.assert_allclose(outputs[1:], [outputs[0]] * 3, atol=1e-4)


def test_a_small_image_is_refused():
    with pytest.raises(InputError, match="at least 36x36"):
        head(ValueHead, "nature_cnn", SHAPES | {"observation_shape": (35, 64, 3)})


@pytest.mark.parametrize("activation", ["relu", "tanh", "silu"])
def test_the_numpy_export_gives_the_same_outputs(activation):
    net, inputs = (
        MLP(fan_in_uniform([4, 8, 3], rng()), activation, skip=True),
        9 * rng().random((5, 4), "f"),
    )
    net.skip.assign(rng().random((4, 3), "f"))
    net.inputs.set(np.ones(4), np.full(4, 0.5))
    net.outputs.set(np.ones(3), np.full(3, 2))
    np.testing.assert_allclose(net.export()(inputs), net(inputs), rtol=1e-5)


def test_layer_norms_gradient_matches_finite_differences():
    exact, numeric = tf.test.compute_gradient(_layer_norm, [tf.constant(rng().random((2, 5)))])
    np.testing.assert_allclose(exact, numeric, atol=1e-3)


@pytest.mark.parametrize(("clip", "seen"), [(0, [3, 4]), (1, [0.6, 0.8])])
def test_adams_first_step_and_its_clip(clip, seen):
    weights = variable([0, 0])
    adam = Adam([weights], 0.1, clip=clip, epsilon=1.0)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weights * [3, 4])
    adam.minimise(tape, loss)
    np.testing.assert_allclose(weights, -0.1 * np.divide(seen, np.add(seen, 1)), rtol=1e-4)


def test_other_statistics_leave_the_function_as_it_is():
    net = MLP(fan_in_uniform([3, 8, 2], rng()), "silu")
    rows = rng().normal([1, -1, 0], [0.5, 0.3, 0], (50, 3)).astype("f")
    before = net(rows).numpy()
    net.restandardise(rows)
    np.testing.assert_allclose(net(rows), before, atol=1e-5)
    np.testing.assert_allclose(net.inputs.mean, rows.mean(axis=0), atol=1e-6)
