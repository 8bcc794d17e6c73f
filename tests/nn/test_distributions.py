import numpy as np
import tensorflow as tf
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

from dail.nn.distributions import Categorical, DiagonalGaussian


def test_categorical_agrees_with_scipy():
    first, second = np.float32([[0.2, -1, 2]]), np.float32([[1, 0, -0.5]])
    p, q = special.softmax(first[0]), special.softmax(second[0])
    ours = Categorical(tf.constant(first))
    assert ours.mode().numpy() == [[2]]
    assert_allclose(ours.negative_log_probability(tf.constant([[1.0]])), -np.log(p[1]), 1e-5)
    assert_allclose(ours.entropy(), stats.entropy(p), 1e-5)
    assert_allclose(ours.kl(Categorical(second)), stats.entropy(p, q), 1e-5)
    draws = Categorical(tf.tile(first, [20000, 1])).sample([0, 1]).numpy()
    assert_allclose(np.bincount(draws[:, 0].astype(int)) / 20000, p, atol=0.01)


def test_gaussian_agrees_with_scipy():
    first, second = np.float32([[0.5, -1, 0.3, -0.7]]), np.float32([[0, 0.2, -0.2, 0.1]])
    p, q = (stats.norm(row[0, :2], np.exp(row[0, 2:])) for row in (first, second))
    ours, action = DiagonalGaussian(tf.constant(first)), np.float32([[1, 0]])
    assert_allclose(ours.mode(), [p.mean()])
    assert_allclose(ours.negative_log_probability(action), -p.logpdf(action).sum(), 1e-5)
    assert_allclose(ours.entropy(), p.entropy().sum(), 1e-5)
    kl = integrate.quad(lambda x: np.sum(p.pdf(x) * (p.logpdf(x) - q.logpdf(x))), -12, 12)[0]
    assert_allclose(ours.kl(DiagonalGaussian(second)), kl, 1e-5)
    draws = DiagonalGaussian(tf.tile(first, [20000, 1])).sample([0, 1]).numpy()
    assert_allclose([draws.mean(0), draws.std(0)], [p.mean(), p.std()], atol=0.03)
