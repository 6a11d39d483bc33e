"""HTML pages from the templates that lie beside the code. Whatever is filled in stays text."""

from typing import Any

import jinja2


def render(package: str, template: str, /, **values: Any) -> str:
    """Fill in the Jinja template of this name, which lies in the package's folder."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(**values)
