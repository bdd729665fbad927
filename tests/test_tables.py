"""The scripts of benchmarks/ write the manual's measured tables."""

import importlib
import re
import runpy
import shutil
import subprocess
import sys

import pytest

from support.kernels import ROOT

TABLES = runpy.run_path(str(ROOT / "benchmarks/tables.py"))
PAGE = "Before\n\n<!-- benchmarks/mine.py sizes -->\n| Old |\n|---|\n| 1 |\n\nAfter\n"
SCRIPT = """
from tables import UnavailableError, table, write_tables

@table
def sizes():
    yield "Name", "Max |t|", "Bytes"
    yield "a", "**1.5**", 12345
    {}
    yield r"b\\1", "-", None

@table
def unmarked():
    yield "Name",

write_tables()
"""


def test_each_table_of_a_script_has_one_marker_and_each_marker_a_table():
    written = [
        f"{script.name} {name}"
        for script in (ROOT / "benchmarks").glob("*.py")
        for name in re.findall(r"^@table\ndef (\w+)", script.read_text("utf-8"), re.M)
    ]
    texts = (page.read_text("utf-8") for page in TABLES["pages"]())
    marked = [found for text in texts for found in TABLES["MARKER"].findall(text)]
    assert sorted(name for name, _ in marked) == sorted(written)
    assert [name for name, rows in marked if not rows] == []


def tables_of_figures(text):
    """Those without a marker that align a column to the right, and hold fractions or thousands."""
    found = re.findall(r"(?:^\|.*\n)+", TABLES["MARKER"].sub("", text), re.M)
    figure = re.compile(r"\| \W*\d+([.,]\d+)+[ x%*]")
    return [rows for rows in found if "--:" in rows and figure.search(rows)]


def test_no_table_of_figures_is_written_by_hand():
    figures = "| Cycles |\n|--:|\n| 14,166 |\n"
    assert tables_of_figures(figures) == [figures]
    assert tables_of_figures(f"<!-- benchmarks/mine.py sizes -->\n{figures}") == []
    for page in TABLES["pages"]():
        assert tables_of_figures(page.read_text("utf-8")) == [], page.name


@pytest.fixture
def run(tmp_path):
    """Runs the script above in a project with one page. Gives the process, and then the page."""
    for folder in ("benchmarks", "docs"):
        (tmp_path / folder).mkdir()
    shutil.copy(ROOT / "benchmarks/tables.py", tmp_path / "benchmarks")
    (tmp_path / "README.md").touch()
    script, page = tmp_path / "benchmarks/mine.py", tmp_path / "docs/page.md"
    page.write_text(PAGE)

    def run(*names, midway=""):
        script.write_text(SCRIPT.format(midway))
        command = [sys.executable, "-S", script, *names]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert list(page.parent.iterdir()) == [page]
        return done, page.read_text()

    return run


def test_a_table_replaces_the_one_under_its_marker(run):
    done, page = run("sizes")
    assert done.returncode == 0
    new = (
        "| Name | Max \\|t\\| | Bytes |\n|---|--:|--:|\n| a | **1.5** | 12,345 |\n| b\\1 | - |  |\n"
    )
    assert page == PAGE.replace("| Old |\n|---|\n| 1 |\n", new)


@pytest.mark.parametrize(
    ("names", "message"), [((), "mine.py unmarked --> once"), (("size",), "from: sizes, unmarked")]
)
def test_a_missing_marker_or_name_fails_before_any_work(run, names, message):
    done, page = run(*names)
    assert done.returncode and message in done.stderr
    assert (done.stdout, page) == ("", PAGE)


@pytest.mark.parametrize(
    ("midway", "code"),
    [("raise KeyboardInterrupt", 130), ("raise UnavailableError", 0), ("yield 'short',", 1)],
)
def test_an_unfinished_table_leaves_the_page_whole(run, midway, code):
    done, page = run("sizes", midway=midway)
    assert "| a | **1.5** | 12,345 |" in done.stdout
    assert (done.returncode, page) == (code, PAGE)


def test_a_measurement_is_kept_until_the_product_changes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    keeping, calls = importlib.import_module("keeping"), []
    (source := tmp_path / "package/engine.cpp").parent.mkdir()
    source.write_text("old")
    (tmp_path / "requirements.lock").touch()
    monkeypatch.setattr(keeping, "ROOT", tmp_path)
    monkeypatch.setattr(keeping, "folder", keeping.folder.__wrapped__)
    monkeypatch.setattr(keeping.leaklab, "__file__", str(source.with_name("__init__.py")))

    @keeping.kept
    def measure(build, traces) -> int:
        calls.append(build)
        return len(calls)

    assert [measure("a", traces=n) for n in (10, 20, 10)] == [1, 2, 1]
    assert measure("b", traces=10) == 3
    source.write_text("new")
    assert measure("a", traces=10) == 4
