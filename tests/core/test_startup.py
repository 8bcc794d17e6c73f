import os
import subprocess
import sys

import pytest

from dail.core.compile_cache import compile_cache

PROGRAM = """
import sys
from dail.core.startup import start_tensorflow
start_tensorflow()
print("keras" in sys.modules)
from tensorflow.keras.optimizers import Adam
print(Adam.__name__)
"""


def test_tensorflow_starts_without_keras_and_a_user_can_still_import_it():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "Adam"], done.stderr


def test_the_users_cache_is_filled_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.delenv("DAIL_COMPILE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "O'Brien's \"café\""))
    start = [sys.executable, "-c", "from dail.core.startup import *; start_tensorflow()"]
    subprocess.run(start, check=True)
    folder = compile_cache()
    (entry,) = folder.glob("*.pb")
    assert tmp_path in folder.parents and folder.stat().st_mode & 0o077 == 0
    for damaged in (entry.read_bytes()[:300], bytes(300), b""):
        entry.write_bytes(damaged)
        assert compile_cache() == folder and not entry.exists()


def test_the_cache_is_bounded_and_can_be_off(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_COMPILE_CACHE", "")
    assert compile_cache() is None
    monkeypatch.delenv("DAIL_COMPILE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("dail.core.compile_cache.LIMIT", 5)
    for age in range(3):
        (entry := compile_cache() / f"{age}.pb").write_bytes(b"\x08\x01")
        os.utime(entry, (100 - age, 100 - age))
    assert sorted(each.stem for each in compile_cache().glob("*.pb")) == ["0", "1"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(entry.with_stem("0")))  # a file: nothing fits in it
    assert compile_cache() is None


FIT = """
import sys
import numpy as np
from dail.core.startup import start_tensorflow
start_tensorflow()
from dail.nn.fitting import fit_regressor
from dail.nn.regressor import Regressor
from dail.config.networks import ModelSettings
settings, rng = ModelSettings(hidden=(4,), updates=1), np.random.default_rng(0)
for size in map(int, sys.argv[1:]):
    fit_regressor(Regressor(size, size, settings, rng), *rng.random((2, 9, size)), settings, rng)
"""


@pytest.mark.slow
def test_the_cache_serves_stages_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setenv("DAIL_COMPILE_CACHE", str(tmp_path))
    for order in ("12", "21"):
        subprocess.run([sys.executable, "-c", FIT, *order], check=True)
        assert len(list(tmp_path.glob("*.pb"))) == 3  # with the start-up's own
