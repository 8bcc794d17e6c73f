import numpy as np

from dail.core.episodes import Episode
from dail.runs.transfer.explain import _intended


class Summing:
    def memory(self, count):
        return {"target": np.zeros((count, 1))}

    def act(self, state, memory):
        return state, {"target": memory["target"] + state}


def test_episodes_of_unequal_length_each_get_their_own_intended_path():
    short, long = (
        Episode(np.full((steps + 1, 1), value), np.zeros((steps, 1)), np.zeros((steps, 1)))
        for steps, value in ((1, 5.0), (3, 1.0))
    )
    paths = _intended(Summing(), [short, long])
    assert [each.ravel().tolist() for each in paths] == [[5], [1, 2, 3]]
