"""The HTML report of a comparison. It needs no network and no scripts."""

from collections.abc import Mapping
from importlib import metadata, resources
from pathlib import Path

from leaklab._errors import InputError, LeaklabError
from leaklab._outputs import require_folder
from leaklab._results.simulation import CompareResult
from leaklab.reports import wording

_SIGNATURE = b'<meta name="generator" content="leaklab'


def require_room(folder: Path) -> None:
    """For use before long work, so that it is not wasted. Only our own page is ever replaced."""
    require_folder(folder)
    index = folder / "index.html"
    if index.exists() and not (index.is_file() and _SIGNATURE in index.read_bytes()):
        raise InputError(f"{index} exists and is no leaklab report. Choose another folder with -o.")


def write(
    result: CompareResult, folder: Path, builds: Mapping[str, str], model_description: str
) -> Path:
    """`builds` describes each build. Returns the page's path."""
    import jinja2

    from leaklab.reports import plots

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = resources.files("leaklab.reports").joinpath("templates/compare.html.j2")
    html = environment.from_string(template.read_text("utf-8")).render(
        result=result,
        plain=next(iter(result.builds.values())),
        builds=builds,
        model_description=model_description,
        wording=wording,
        version=metadata.version("leaklab"),
    )
    index = folder / "index.html"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for group in (result.builds, result.controls):
            limit = plots.common_limit(group)
            for name, one in group.items():
                plots.save_t_plots({name: one}, limit, folder / f"t-{name}.png")
        plots.save_t_plots(
            result.builds, plots.common_limit(result.builds), folder / "t-builds.png"
        )
        index.write_text(html, "utf-8")
    except OSError as error:
        raise LeaklabError(f"Cannot write the report to {folder}: {error.strerror}.") from None
    return index
