"""The door between an environment and dail: its exceptions, its `info` and its success flag."""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from dail.core.data_files import users_code
from dail.core.errors import InputError, RobotError
from dail.core.user_code import failure

log = logging.getLogger(__name__)
ARMS_TOUCH = "arms_touch"  # in the `info` of a simulator that has several
SUCCESS_KEYS = ("is_success", "success", "succeed", "succeeded")
ONE_THREAD = threading.RLock()  # held around calls into an environment that two threads use
_MOST_NUMBERS = 1000  # in one entry of `info`; more is a picture, and would fill the memory
_MAYBE_NUMBERS = (float, int, np.generic, np.ndarray, list, tuple)


@contextmanager
def guarded(name: str) -> Iterator[None]:
    """Around calls into the environment `name`: whatever goes wrong there becomes one line."""
    try:
        with users_code():
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (Exception, SystemExit) as error:  # the environment is the user's code
        raise RobotError(f"{name} raised {failure(error)}") from error


def close(env: gym.Env, name: str) -> None:
    """Close `env`. A robot that has just failed often fails here too, which must not hide why."""
    try:
        env.close()
    except Exception as error:  # the environment is the user's code
        log.warning("warning: closing %s raised %s", name, failure(error))


def keep_numbers(info: Mapping, infos: dict[str, np.ndarray], lane: int, count: int) -> None:
    """Write the numbers in one copy's `info` into row `lane` of `infos`, which are [count, ...]."""
    for key, value in info.items():
        is_flag = key in SUCCESS_KEYS and key == _flag_key(info)
        numbers = _success(key, value) if is_flag else _numbers(value)
        if numbers is not None:
            if key not in infos:
                infos[key] = np.zeros((count, *numbers.shape), np.float32)
            if infos[key].shape[1:] == numbers.shape:
                infos[key][lane] = numbers


def _flag_key(info: Mapping) -> str | None:
    return next((key for key in SUCCESS_KEYS if info.get(key) is not None), None)


def _numbers(value: Any) -> np.ndarray | None:
    if not isinstance(value, _MAYBE_NUMBERS):
        return None
    try:
        array = np.asarray(value)
    except ValueError:  # lists of different lengths
        return None
    return array if array.dtype.kind in "biuf" and array.size <= _MOST_NUMBERS else None


def _success(key: str, value: Any) -> np.ndarray:
    """Several flags, one for each part of a task, count as a success when all are set."""
    if isinstance(value, (bool, np.bool_)):
        return np.bool_(value)  # type: ignore[return-value]
    flags = _numbers(value.tolist() if hasattr(value, "tolist") else value)  # tensors too
    if flags is None or not flags.size or not set(flags.ravel().tolist()) <= {0, 1}:
        raise InputError(
            f"info[{key!r}] is {value!r}; success must be True or False, or 1 or 0. Compare a "
            "distance or a share with its threshold, and report that"
        )
    return flags.all()  # type: ignore[return-value]
