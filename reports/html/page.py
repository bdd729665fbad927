"""The HTML report: one file that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import metadata, resources, util
from pathlib import Path
from typing import Any

import jinja2

from leaklab._errors import ToolError
from leaklab.reports import findings, matrix, scope, tables, wording
from leaklab.reports.charts import palette
from leaklab.reports.charts.model import NOTE_LINES, Chart, Level
from leaklab.reports.contents import Contents
from leaklab.reports.headline import headline
from leaklab.reports.html import listing, page_data

_SCRIPTS = ("plots.js", "inspector.js", "page.js")
_IN_A_NOTEBOOK = ("verdicts", "attacks")
_BOKEH = ("bokeh.min.js", "bokeh-api.min.js")


def _own(name: str) -> str:
    return resources.files("leaklab.reports.html").joinpath("templates", name).read_text("utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_own),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "wording": wording,
        "findings": findings,
        "headline": headline,
        "matrix": matrix,
        "note_lines": NOTE_LINES,
        "palette": palette,
        "scope": scope,
    }
    environment.tests["level"] = lambda entry: isinstance(entry, Level)
    return environment


def _bokeh() -> str:
    """Only its scripts are used, so the slow import is spared."""
    found = util.find_spec("bokeh")
    folder = Path(found.origin if found and found.origin else "bokeh").parent / "server/static/js"
    try:
        script = "\n".join((folder / name).read_text("utf-8") for name in _BOKEH)
    except OSError:
        raise ToolError(
            "The report needs Bokeh's scripts. Install them: pip install bokeh"
        ) from None
    return script.replace("</script", "<\\/script").replace("<!--", "\\x3C!--")


def render(
    contents: Contents, charts: Sequence[Chart], shown: Sequence[tables.Table], *, exported: bool
) -> str:
    """`exported` says that figures and tables lie beside the page."""
    inspected = [*contents.detailed, *contents.controls]
    own = "\n".join(map(_own, _SCRIPTS))
    scripts = [_bokeh(), f'(() => {{\n"use strict";\n{own}}})();']
    digests = (
        base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
    )
    return _fill(
        "report.html.j2",
        contents=contents,
        charts=charts,
        tables=shown,
        files=listing.files_of(contents.detailed),
        inspected=inspected,
        exported=exported,
        points_each=page_data.points_each(charts),
        data=page_data.packed(charts, inspected),
        style=_own("report.css"),
        scripts=scripts,
        allowed_scripts=" ".join(f"'sha256-{digest}'" for digest in digests),
        version=metadata.version("leaklab"),
    )


def fragment(contents: Contents, picture: str) -> str:
    """For a notebook. `picture` is a PNG in base64."""
    main = (table for table in tables.tables_of(contents) if table.kind in ("verdicts", "attacks"))
    return _fill("notebook.html.j2", contents=contents, tables=list(main), picture=picture)


def _fill(template: str, **values: Any) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    text = _environment().get_template(template).render(**values)
    return text.encode("utf-8", "replace").decode()
