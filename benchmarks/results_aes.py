"""The builds of aes128 at the demo's depth, and each under each model. Prints Markdown."""

from measuring import print_table

import leaklab
from leaklab.reports import matrix, wording


def main() -> None:
    with leaklab.show_progress():
        result = leaklab.compare("aes128", traces=1_000_000, models="all")
    plain = result.builds["plain"]
    rows = [
        ("Build", *wording.COLUMNS),
        *((f"`{name}`", *wording.row(check, plain)) for name, check in result.builds.items()),
        *((name, *wording.row(control)[:4], "", "") for name, control in result.controls.items()),
    ]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    print(lines[0], "|---|---|" + "--:|" * 5, *lines[1:], "", sep="\n")
    heading, *verdicts = matrix.rows(result)
    print_table(heading, verdicts, left=len(heading))


if __name__ == "__main__":
    main()
