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
            f"{core.lut_ratio:.2f}x",
            f"{core.published_lut_ratio:.2f}x",
            f"{core.flip_flops:,}",
            f"{core.flip_flop_ratio:.2f}x",
            f"{core.published_flip_flop_ratio:.2f}x",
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


@render.register
def _export(result: ExportResult) -> str:
    return (
        f"Wrote the {result.core} core to {result.folder}: {len(result.files)} files.\n"
        f"The top module is {result.top}, and {result.file_list} lists its sources."
    )
