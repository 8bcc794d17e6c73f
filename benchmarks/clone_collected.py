"""The success of a policy that is cloned from a run's collected episodes, on the learner's robot.

dail collect RUN --successes --episodes 500 --format robomimic --out set.hdf5
python benchmarks/clone_collected.py RUN set.hdf5 --keys robot0_joint_pos robot0_eef_pos ...

The policy is a plain network from the observation's `keys` to a chunk of actions, as in LeRobot's
policies: with one action at a time, it stalls where the data pause for the fingers.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import tyro

from dail.config.networks import ModelSettings
from dail.controllers.network import Network
from dail.core.seeding import stream
from dail.core.startup import start_tensorflow
from dail.datasets import read_recording
from dail.datasets.takes import Selection
from dail.evaluation.tables import success_table
from dail.runs.playback.subject import Subject, evaluate_subject

PREDICTED, TAKEN = 12, 4  # actions of a chunk


@dataclass(frozen=True)
class Clone:
    network: Network
    columns: list[int]

    def memory(self, count: int) -> dict:
        size = len(self.network.output_mean)
        return {"step": np.zeros((count, 1), "f"), "chunk": np.zeros((count, size), "f")}

    def act(self, state: np.ndarray, memory: dict) -> tuple[np.ndarray, dict]:
        fresh = self.network(state[:, self.columns]).clip(-1, 1)
        chunk = np.where(memory["step"] % TAKEN == 0, fresh, memory["chunk"])
        size = chunk.shape[1] // PREDICTED
        return chunk[:, :size], {"step": memory["step"] + 1, "chunk": np.roll(chunk, -size, 1)}


def chunks(actions: np.ndarray) -> np.ndarray:
    """[T, PREDICTED * action_dim]: each step's action and the next ones; the last is repeated."""
    steps = np.arange(len(actions))[:, None] + np.arange(PREDICTED)
    return actions.take(steps, axis=0, mode="clip").reshape(len(actions), -1)


def main(
    run: tyro.conf.Positional[Path],
    dataset: tyro.conf.Positional[Path],
    keys: list[str],
    episodes: int = 50,
    seed: int = 0,
) -> None:
    start_tensorflow()
    from dail.nn.fitting import fit_regressor
    from dail.nn.regressor import Regressor

    subject, takes = Subject.of(run), list(read_recording(dataset, Selection(keys)).takes())
    inputs = np.vstack([each.observations for each in takes], dtype="f")
    actions = np.vstack([chunks(subject.spec.from_env_actions(each.actions)) for each in takes])
    settings = ModelSettings(hidden=(256, 256), updates=20_000, batch_size=256, learning_rate=2e-3)
    model = Regressor(inputs.shape[1], actions.shape[1], settings, stream(seed, "clone"))
    fit_regressor(model, inputs, actions, settings, stream(seed, "batches"))
    columns = [column for key in keys for column in subject.spec.columns_by_key[key]]
    clone = replace(subject, controller=Clone(model.net.export(), columns))
    print(success_table({"clone": evaluate_subject(clone, episodes, seed, 1)}))


if __name__ == "__main__":
    tyro.cli(main)
