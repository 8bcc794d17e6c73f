import numpy as np
from scipy.optimize import approx_fprime, lsq_linear
from serial_arms import random_chain

from dail.control.chain.solver import dexterity_gradient, joint_step


def test_a_joint_at_its_limit_leaves_the_motion_to_the_others():
    rng = np.random.default_rng(0)
    jacobian = random_chain(7, rng)(rng.normal(0, 0.5, (1, 7)))[1]
    motion = rng.normal(0, 0.01, (1, 6))
    room = [np.full((1, 7), -1.0), np.full((1, 7), 1.0)]
    free = joint_step(jacobian, motion, room, np.zeros((1, 7)), 1e-8)
    busiest = np.abs(free).argmax()
    room[int(free[0, busiest] > 0)][0, busiest] = 0
    step = joint_step(jacobian, motion, room, np.zeros((1, 7)), 1e-8)[0]
    best = lsq_linear(jacobian[0], motion[0], (room[0][0], room[1][0]), tol=1e-14).x
    assert step[busiest] == 0
    np.testing.assert_allclose(jacobian[0] @ step, jacobian[0] @ best, atol=1e-4)


def test_the_dexterity_gradient_is_that_of_finite_differences():
    rng = np.random.default_rng(1)
    chain = random_chain(7, rng)
    joints, weights = rng.normal(0, 0.5, 7), rng.uniform(1, 3, 6)

    def log_manipulability(at):
        weighted = chain(at[None])[1][0] * weights[:, None]
        return np.linalg.slogdet(weighted @ weighted.T + 0.1**2 * np.eye(6))[1] / 2

    found = dexterity_gradient(chain(joints[None])[1], weights, 0.1)[0]
    np.testing.assert_allclose(found, approx_fprime(joints, log_manipulability, 1e-6), atol=1e-3)
