"""MkDocs' hooks for `make docs`.

The site has the repository's layout, so that a page's links work on both. It holds the README and
every file that can be reached from there. The gallery's page is made by running its examples.
"""

import os
import re
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
GALLERY = "docs/gallery.md"
# The theme's own width cuts off lines of 100 characters.
WIDE_CSS = ".md-grid { max-width: 76rem; }"
_LINK = re.compile(r"\]\((?!https?:)([^)#]+)")


def on_files(files: Files, config: Any) -> Files:
    """Replace the files of docs/ by those of the site."""
    site = Files([file for file in files if file.src_dir != config.docs_dir])  # the theme's
    for path in _reachable_from(ROOT / "README.md"):
        name = path.relative_to(ROOT).as_posix()
        if name != GALLERY:
            site.append(File(name, str(ROOT), config.site_dir, config.use_directory_urls))

    page = (ROOT / GALLERY).read_text(encoding="utf-8").partition("\n- ")[0]
    for script in sorted(ROOT.glob("examples/gallery/*.py")):
        section, images = _run_example(script)
        page += section
        for name, content in images.items():
            site.append(File.generated(config, f"docs/{name}", content=content))
    site.append(File.generated(config, GALLERY, content=page))
    site.append(File.generated(config, "wide.css", content=WIDE_CSS))
    return site


def _reachable_from(start: Path) -> set[Path]:
    reached = {start}
    waiting = [start]
    while waiting:
        page = waiting.pop()
        for link in _LINK.findall(page.read_text(encoding="utf-8")):
            target = (page.parent / link).resolve()
            if target.is_file() and target not in reached:
                reached.add(target)
                if target.suffix == ".md":
                    waiting.append(target)
    return reached


def _run_example(script: Path) -> tuple[str, dict[str, bytes]]:
    """Return an example's section of the gallery, and the images that it saved."""
    _, docstring, code = script.read_text(encoding="utf-8").split('"""', 2)
    title, _, introduction = docstring.partition("\n")
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"OMP_NUM_THREADS": "1"}
        printed = subprocess.check_output(
            [sys.executable, script], cwd=folder, env=variables, encoding="utf-8"
        )
        images = {f"{script.stem}_{p.name}": p.read_bytes() for p in Path(folder).glob("*.png")}
    output = "\n".join(textwrap.fill(line, 90) for line in printed.splitlines())
    parts = [
        f"## {title}",
        introduction,
        f"```python\n{code.strip()}\n```",
        f"```text\n{output}\n```",
    ]
    parts += [f"![{title}]({name})" for name in images]
    return "\n\n" + "\n\n".join(parts), images
