import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.sampling.replay import ReplayBuffer

SPEC = Spec((1,), 1, -np.ones(1), np.ones(1), 12)


class Exact:
    reads_info = False

    def __call__(self, achieved, desired, infos):
        return (achieved == desired)[:, 0] - 1.0

    def terminated(self, achieved, desired, infos):
        return (achieved == desired)[:, 0]


def episode(number, steps, moving=True):
    """Achieved goals are 100 * number + step; each step has a negative goal of its own."""
    achieved = 100 * number + np.arange(steps + 1) * moving
    states = np.stack([np.full(steps + 1, number), achieved, -1 - achieved], axis=1).astype("f")
    return Episode(states, np.zeros((steps, 1), "f"), np.zeros((steps, 1), "f"), -np.ones(steps))


def filled(episodes, capacity=30):
    buffer = ReplayBuffer(SPEC, capacity, episodes[0], Exact())
    for each in episodes:
        buffer.add(each)
    return buffer


@given(st.lists(st.integers(1, 12), min_size=1, max_size=15))
def test_relabelled_goals_come_later_in_the_same_episode_after_any_wrap(lengths):
    buffer = filled([episode(number, steps) for number, steps in enumerate(lengths)])
    sample = buffer.sample(300, 1.0, np.random.default_rng(0))
    number, achieved, goal = sample.state.T
    assert (goal // 100 == number).all()
    assert (goal > achieved).all()
    np.testing.assert_array_equal(sample.terminated, goal == achieved + 1)
    np.testing.assert_array_equal(sample.reward, sample.terminated - 1.0)


def test_each_step_keeps_its_goal_and_a_time_limit_is_no_termination():
    sample = filled([episode(0, 12)]).sample(200, 0.0, np.random.default_rng(0))
    np.testing.assert_array_equal(sample.state[:, 2], -1 - sample.state[:, 1])
    np.testing.assert_array_equal(sample.next_state[:, 2], sample.state[:, 2])
    assert not sample.terminated.any()


def test_steps_before_a_move_weigh_eleven_times_as_much():
    buffer = filled([episode(0, 12), episode(0, 12, moving=False)])
    share = np.mean(buffer._draw_rows(50_000, np.random.default_rng(0)) < 12)
    assert abs(share - 11 / 12) < 0.01
