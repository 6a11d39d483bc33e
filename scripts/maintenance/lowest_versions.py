"""Print the package's requirements, each pinned to the lowest version that it allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
for requirement in project["dependencies"]:
    if "plugin-slurm" not in requirement:  # it would raise numpy, and so hide our own floor
        print(re.sub(r">=([^,]+).*", r"==\1", requirement))
