"""How often the diagnosis names the right cause, and how often it warns of a sound scenario.

python benchmarks/diagnosis.py OUT [SEED [CASE ...]]

It needs the metaworld extra. The cases are in diagnosis.toml.
"""

import os
import sys
import tomllib
from pathlib import Path

import pandas as pd
import tomlkit

import dail
from dail.core.locations import DATA
from dail.scenarios.policy_key import is_code

HERE = Path(__file__).resolve().parent
CASES = tomllib.loads((HERE / "diagnosis.toml").read_text())["cases"]


def write_scenario(name: str, out: Path) -> Path:
    """The case's base with its keys replaced; `kwargs` go on top of the base's own."""
    case = CASES[name]
    base = HERE / case["base"] if "/" in case["base"] else DATA / f"scenarios/{case['base']}.toml"
    scenario = tomllib.loads(base.read_text())
    for section in ("expert", "learner"):
        table, changes = scenario[section], case.get(section, {})
        table |= changes | {"kwargs": table.get("kwargs", {}) | changes.get("kwargs", {})}
        table.pop("proxy", None)
        if "policy" in table and not is_code(table["policy"], base.parent):
            table["policy"] = str((base.parent / table["policy"]).resolve())
    path = out / f"{name}.toml"
    path.write_text(tomlkit.dumps(scenario))
    return path


def run(name: str, out: Path, seed: int) -> dict:
    """One line of the table."""
    case = CASES[name]
    results = dail.transfer(
        write_scenario(name, out),
        out / name,
        method=case.get("method", "shadow"),
        alignment="alignment" in case and out / case["alignment"],
        task=case.get("task"),
        **{"seed": seed, "episodes": 24, "baselines": False, "copies": 1}
        | case.get("settings", {}),
    )
    return {
        "case": name,
        "success": results["success"][results["chosen"]]["rate"],
        "cause": case.get("cause", "none"),
        "named": results["diagnosis"]["cause"] or "none",
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("DAIL_COMPILE_CACHE", str(folder / "compiled"))
    chosen_seed = int(sys.argv[2]) if sys.argv[2:] else 0
    lines = pd.DataFrame([run(each, folder, chosen_seed) for each in sys.argv[3:] or CASES])
    right = (
        (lines["cause"] == lines["named"]).groupby(lines["cause"] != "none").agg(["sum", "size"])
    )
    print(lines.to_markdown(index=False, floatfmt=".2f"))
    for is_broken, (count, size) in right.iterrows():
        print(
            f"broken, and rightly named: {count}"
            if is_broken
            else f"sound, and warned of: {size - count}",
            f"of {size}",
        )
