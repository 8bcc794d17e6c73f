"""Making a scenario's `driver`, and keeping a second command from opening the same arm."""

import dataclasses
import importlib
import json
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from dail.core.errors import InputError, require_extra, unknown
from dail.core.sources import digest
from dail.core.user_code import import_object

_PATIENCE = 5.0  # seconds; a simulated arm is locked only while it is made
_INTERFACE = (
    "observation_features",
    "action_features",
    "connect",
    "get_observation",
    "send_action",
)


def lock_for(driver: str | Mapping[str, Any], options: Mapping[str, Any], folder: str) -> FileLock:
    """The lock on this arm, held: by its port, or by the function that makes it."""
    port = driver.get("port", driver) if isinstance(driver, Mapping) else [driver, options, folder]
    name = digest(json.dumps(port, sort_keys=True).encode())
    lock = FileLock(user_cache_path("dail", ensure_exists=True) / f"arm-{name}.lock")
    try:
        lock.acquire(timeout=_PATIENCE)
    except Timeout:
        raise InputError(
            "its `driver` is in use by another command; wait for that to end"
        ) from None
    return lock


def make_driver(
    driver: str | Mapping[str, Any], options: Mapping[str, Any], units: str, folder: str
) -> Any:
    """The robot, which is not connected yet. A function is called with `options`."""
    if isinstance(driver, Mapping):
        return _from_lerobot({**driver, **options}, units, Path(folder))
    robot = import_object(driver, folder, ["__call__"])(**options)
    for name in _INTERFACE:
        if not hasattr(type(robot), name) and not hasattr(robot, name):
            raise InputError(f"what {driver} returns has no {name}, as a LeRobot Robot has; add it")
    config: Any = getattr(robot, "config", None)
    if getattr(config, "use_degrees", units == "degrees") != (units == "degrees"):
        raise InputError(
            f"what {driver} returns has use_degrees={config.use_degrees}; set `units` to match"
        )
    if hasattr(config, "disable_torque_on_disconnect"):
        config.disable_torque_on_disconnect = False  # or the arm falls on the table
    return robot


def _from_lerobot(table: dict[str, Any], units: str, folder: Path) -> Any:
    with require_extra("hardware", "a `driver` that is a table"):
        import draccus
        from lerobot import robots
        from lerobot.utils.import_utils import register_third_party_plugins

    # A type is registered as its module is imported, and some need their makers' libraries.
    names = [f"lerobot.robots.{each.name}" for each in pkgutil.iter_modules(robots.__path__)]
    kind = str(table.get("type"))
    register_third_party_plugins()
    for name in sorted(names, key=lambda name: name.rpartition(".")[2][:2] != kind[:2]):
        if kind not in robots.RobotConfig.get_known_choices():
            with suppress(ImportError):
                importlib.import_module(name)
    known = robots.RobotConfig.get_known_choices()
    if kind not in known:
        raise unknown("driver type", kind, sorted(known))
    fields = {each.name for each in dataclasses.fields(known[kind])}
    if odd := set(table) - fields - {"type"}:
        raise unknown(f"key of a {kind}:", min(odd), sorted(fields))
    is_degrees = units == "degrees"
    if "use_degrees" in fields and (
        units == "radians" or table.get("use_degrees", is_degrees) != is_degrees
    ):
        raise InputError(
            f'a {kind} reads "degrees" or "percent"; say which as `units`, and only there'
        )
    if "calibration_dir" in table:
        table["calibration_dir"] = str(folder / Path(table["calibration_dir"]).expanduser())
    # Without its torque, an arm falls on the table.
    ours = {"use_degrees": is_degrees, "disable_torque_on_disconnect": False}
    table = {key: value for key, value in ours.items() if key in fields} | table
    return robots.make_robot_from_config(draccus.decode(robots.RobotConfig, table))
