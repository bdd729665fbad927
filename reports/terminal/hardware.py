"""The text of the commands about the cores themselves."""

from leaklab._results.hardware import AreaResult, ExportResult
from leaklab.reports.terminal.text import render, table


@render.register
def _area(result: AreaResult) -> str:
    heading = ("Core", "LUTs", "ratio", "thesis", "Flip-flops", "ratio", "thesis", "Logic depth")
    rows = [
        (
            name,
            f"{core.luts:,}",
            _times(core.lut_ratio),
            _times(core.published_lut_ratio),
            f"{core.flip_flops:,}",
            _times(core.flip_flop_ratio),
            _times(core.published_flip_flop_ratio),
            str(core.logic_depth),
        )
        for name, core in result.cores.items()
    ]
    version = ".".join(result.yosys_version.split(".")[:2])
    return (
        f"{table([heading, *rows], numeric_from=1)}\n\n"
        f"Bare cores for Artix-7, by Yosys {version}, without place and route. The thesis used "
        "Vivado.\nDepth is the most LUTs on one path. Class 1 leaves out sec.* loads and stores."
    )


def _times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


@render.register
def _export(result: ExportResult) -> str:
    return (
        f"Wrote the {result.core} core to {result.folder}: {len(result.files)} files.\n"
        f"The top module is {result.top}, and {result.file_list} lists its sources."
    )
