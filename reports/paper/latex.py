"""Tables for pdfLaTeX. A user's text stays text."""

import re
from string import Template

from leaklab._text import printable
from leaklab.reports.tables import Row, Table

_ESCAPES = {char: f"\\{char}" for char in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "`": r"\textasciigrave{}",
    '"': "''",
    # These would be read as an argument of the line break before them.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# The letters that pdfLaTeX sets without a package.
_LATIN = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿ]")

_UNBROKEN = re.compile(r"(?=.)(?:\S{0,15}\s)*[^\s_/]{0,15}\S?")
# A float that is taller than the page loses its last rows.
_LINES_PER_FLOAT, _CELL_LETTERS = 40, 44

_FLOAT = Template(r"""% Needs \usepackage{array,booktabs,graphicx}.
\begin{table*}
\centering\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}
$caption
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{$columns}
$head
$body
\bottomrule
\end{tabular}}
\end{table*}
""")
_LONG = Template(r"""% Needs \usepackage{array,booktabs,longtable}, and pages of one column.
\csname if@twocolumn\endcsname\onecolumn\let\leaklabresume\twocolumn
\else\let\leaklabresume\relax\fi
{\scriptsize\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}
\begin{longtable}{$columns}
$caption \\ $head \endfirsthead
\caption[]{$continued} \\ $head \endhead
\bottomrule \endfoot
$body
\end{longtable}}
\leaklabresume
""")


def text(plain: str) -> str:
    characters = (
        _ESCAPES.get(char, char) if _LATIN.match(char) else f"(U+{ord(char):04X})"
        for char in printable(plain)
    )
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(characters))


def table(shown: Table) -> str:
    """A float, or a longtable if it would not fit on a page."""
    letters = [
        max(
            *map(len, heading.split() or " "), *(min(len(cell), _CELL_LETTERS) for cell in cells), 3
        )
        for heading, *cells in zip(shown.columns, *shown.rows, strict=True)
    ]
    caption = rf"\caption{{{text(shown.caption)}}}\label{{tab:leaklab-{shown.name}}}"
    head = f"\\toprule\n{_row(shown.columns)}\n\\midrule"
    body = "\n".join(map(_row, shown.rows))
    height = sum(1 + max(map(len, row)) // _CELL_LETTERS for row in shown.rows)
    if height <= _LINES_PER_FLOAT:
        columns = _columns(shown, [f"{0.55 * count:.2f}em" for count in letters])
        return _FLOAT.substitute(caption=caption, columns=columns, head=head, body=body)
    shares = [(count + 2) / (sum(letters) + 2 * len(letters)) for count in letters]
    columns = _columns(shown, [rf"\dimexpr{share:.4f}\linewidth-2\tabcolsep" for share in shares])
    continued = text(f"{shown.title}, continued. {shown.stamp}.")
    return _LONG.substitute(
        caption=caption, continued=continued, columns=columns, head=head, body=body
    )


def _columns(shown: Table, widths: list[str]) -> str:
    return "".join(
        rf">{{\ragged{'left' if number in shown.numeric else 'right'}\arraybackslash}}p{{{width}}}"
        for number, width in enumerate(widths)
    )


def _row(row: Row) -> str:
    """Paths, signals and hashes have no spaces at which to break."""
    cells = (r"\allowbreak{}".join(map(text, _UNBROKEN.findall(printable(cell)))) for cell in row)
    return rf"    {' & '.join(cells)} \\"
