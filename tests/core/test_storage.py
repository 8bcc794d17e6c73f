import numpy as np
import pytest
from filelock import FileLock

from dail.core import runs, storage
from dail.core.errors import InputError


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-5], lambda b: b"", lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_damage_is_noticed(tmp_path, damage):
    path = tmp_path / "weights.safetensors"
    storage.save_arrays(path, {"a": np.arange(9.0)})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        storage.load_arrays(path)


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "results.json"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), storage.replacing(path) as scratch:
        scratch.write_text("ne")
        raise OSError("full")
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "results.json").write_text('{"version": 3}')
    with pytest.raises(InputError, match="upgrade dail"):
        storage.read_json(tmp_path / "results.json")


def test_a_folder_has_one_writer(tmp_path):
    with (
        FileLock(tmp_path / ".lock"),
        pytest.raises(InputError, match="in use"),
        runs.locked(tmp_path),
    ):
        pass
