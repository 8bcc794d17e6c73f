"""Prints the lowest version that pyproject.toml allows of each package, as pip constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if floor := re.match(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", requirement):
            print(f"{floor[1]}=={floor[2]}")
