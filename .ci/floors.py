"""Print pip constraints that hold each dependency at its floor: `numpy>=2.2` as `numpy==2.2.*`."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for dependency in project["dependencies"]:
    name, floor = dependency.split(">=")
    print(f"{name}=={floor}.*")
