from dataclasses import replace

import numpy as np

from dail.core.episodes import Episode
from dail.runs.transfer.explain import _intended


class Summing:
    def memory(self, count):
        return {"target": np.zeros((count, 1))}

    def act(self, state, memory):
        return state, {"target": memory["target"] + state}


def test_episodes_of_unequal_length_each_get_their_own_intended_path():
    long = Episode(np.ones((4, 1)), *[np.zeros((3, 1))] * 2, np.zeros(3), None, False, {})
    short = replace(long, states=np.full((2, 1), 5.0), actions=long.actions[:1], rewards=[0])
    paths = _intended(Summing(), [short, long])
    assert [each.ravel().tolist() for each in paths] == [[5], [1, 2, 3]]
