"""The manual's commands and programs run, and its links lead somewhere.

A new command on a page is found, and must exit with 0. If it should not, end its line in a comment
with "exits with N". If it cannot run here, add it to ONLY_PARSED.
"""

import re
import shutil

import numpy as np
import pytest
import typer

import leaklab
from leaklab._cli.main import app
from leaklab._options import whole_number
from leaklab.analysis.aes import SBOX, encrypt
from leaklab.sim.target import DEFAULT_TRACES
from support import cli
from support.kernels import ROOT
from support.manual import commands_in, programs_in

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Enough for a gadget's leak to show, so that a command exits as it would for a reader.
MOST_TRACES, STORED_TRACES = 10_000, 1000
# These need hardware, Vivado or a cluster, or else take long and are run by tests of their own.
ONLY_PARSED = re.compile(
    r"--board (?!virtual)|--scheduler|(check|compare|prove) (aes|ascon)128|compare micro"
    r"|and\.zarr|aes\.zarr|profile\.zarr|ascad|stm32|run x25519|(run|check) mlkem\d"
)

COMMANDS = typer.main.get_command(app).commands
# test_ci.py runs the tutorial in a shell, and compares what it prints.
TEXTS = {page.stem: page.read_text("utf-8") for page in PAGES if page.stem != "tutorial"}
PAGE_COMMANDS = {page: found for page, text in TEXTS.items() if (found := commands_in(text))}
PROGRAMS = {
    f"{page}-{number}": program
    for page, text in TEXTS.items()
    for number, program in enumerate(programs_in(text), 1)
}
# It shows two lines of a file, and tests/ciphers/test_own_cipher.py has a whole one.
FRAGMENT = "both_directions(cipher"


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    """Those that the pages speak of."""
    folder, rng = tmp_path_factory.mktemp("manual"), np.random.default_rng(0)
    key = np.frombuffer(bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c"), np.uint8)
    plaintexts = rng.integers(256, size=(STORED_TRACES, 16), dtype=np.uint8)
    traces = rng.normal(size=(STORED_TRACES, 2000)).astype(np.float32)
    traces[:, 1000:1016] += np.unpackbits(SBOX[plaintexts ^ key][..., None], axis=2).sum(axis=2)
    arrays = {"traces": traces, "fixed": traces[::2], "random": traces[1::2], "p": plaintexts}
    arrays |= {"plaintexts": plaintexts, "classes": np.arange(STORED_TRACES) % 2, "key": key}
    arrays["c"] = encrypt(key, plaintexts)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    (folder / "plaintexts.txt").write_text("".join(f"{bytes(row).hex()}\n" for row in plaintexts))
    sides = {"plaintexts": "p", "ciphertexts": "c", "keys": "key", "classes": "classes"}
    read = leaklab.ReadOptions(**{name: folder / f"{file}.npy" for name, file in sides.items()})
    for name in ("set.zarr", "fpga.trs"):
        leaklab.convert(folder / "traces.npy", folder / name, read=read)
    np.save(folder / "textin.npy", plaintexts)
    np.save(folder / "keylist.npy", np.tile(key, (STORED_TRACES, 1)))
    (folder / "config_.cfg").write_text(
        f"[Trace Config]\nnumTraces = {STORED_TRACES}\nnumPoints = 2000\nprefix =\n"
    )
    for name in ("set.cwp", "capture.cwp", "jittery.cwp"):
        (folder / name).write_text("[Trace Management]\ntracefile0 = config_.cfg\nenabled0 = True")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


def few_traces(what, value, lowest, highest):
    number = whole_number(what, value, lowest, highest)
    return min(number, MOST_TRACES) if what == "The number of traces" else number


@pytest.fixture
def readers_folder(named_files, tmp_path, monkeypatch):
    """The working directory, with few traces and no figures."""
    shutil.copytree(named_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("leaklab._options.whole_number", few_traces)
    monkeypatch.setitem(DEFAULT_TRACES, "sliced", MOST_TRACES)
    monkeypatch.setattr("leaklab.reports.paper.figures.layout.save", lambda *_, **__: None)


@pytest.mark.parametrize("page", PAGE_COMMANDS)
def test_the_commands_of_a_page(page, readers_folder):
    if not any(command.words[0] == "new" for command in PAGE_COMMANDS[page]):
        leaklab.new("my-and")
    wrong = []
    for command in PAGE_COMMANDS[page]:
        name, *words = command.words
        assert name in COMMANDS
        if ONLY_PARSED.search(str(command)):
            COMMANDS[name].make_context(name, words)  # raises on an unknown or missing option
            continue
        if name == "convert":
            shutil.rmtree(words[1])
        expected = command.stated_code or 0
        if (outcome := cli.leaklab(name, *words)).code != expected:
            wrong.append(f"{command}: {outcome.code}, not {expected}\n{outcome.out}{outcome.err}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("name", [name for name in PROGRAMS if FRAGMENT not in PROGRAMS[name]])
def test_a_program_raises_nothing(name, readers_folder):
    """Its warnings are errors too, and the tests that it defines are run."""
    if "hardened/" in PROGRAMS[name]:
        leaklab.harden("examples/masked-and", output="hardened")
    names = {}
    exec(PROGRAMS[name].replace('check("aes128"', 'check("gadget-and"'), names)  # a minute less
    for test in (value for key, value in names.items() if key.startswith("test_")):
        test()


def test_commands_are_found_in_every_kind_of_block_and_not_in_prose():
    text = (
        "leaklab runs C.\n\n    leaklab check a  # exits with 1: it leaks\n\n"
        "```sh\nleaklab chek \\\n  'b c'\n```\n```console\n$ leaklab doctor\n```\n"
    )
    assert commands_in(text) == [(["check", "a"], 1), (["chek", "b c"], None), (["doctor"], None)]


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {file}#{anchor}"


def test_the_references_are_whole():
    readme, commands = TEXTS["README"], TEXTS["commands"]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    functions = {name for name in leaklab.__all__ if name.islower()} - set(COMMANDS)
    assert [name for name in functions if name not in commands + TEXTS["ci"]] == []
    assert [name for name in COMMANDS if not re.search(f"`{name}[` ]", commands)] == []


def cell(page, row, column, *beside):
    """From the page's only table with that row and those columns."""
    found = []
    for table in re.findall(r"(?:^\|.*\n)+", TEXTS[page], re.M):
        headings, *rows = (re.split(r" *(?<!\\)\| *", line)[1:] for line in table.splitlines())
        if {column, *beside} <= set(headings):
            found += [cells[headings.index(column)] for cells in rows if cells[0] == row]
    (text,) = found
    return text


def test_the_readmes_figures_are_those_of_the_tables():
    relative = [
        cell("results", "`flush`", "Cycles", "Traces to detection"),
        cell("results", "`ise-latency`", "Cycles", "Traces to detection"),
        cell("extension", "`latency`", "LUTs"),
        cell("results", "`flush`", "Cycles", "One call"),
        cell("results", "`ise-isolated`", "Cycles", "One call"),
        cell("extension", "`isolated`", "LUTs"),
    ]
    readme = TEXTS["README"]
    assert re.findall(r"\+?[\d.]+[x%]", readme) == [text.split("(")[1][:-1] for text in relative]
    assert f"within {cell('results', '`plain`', 'Traces to detection')} traces" in readme
    for build in ("`flush`", "`ise-isolated`"):
        assert cell("results", build, "One call") == "proved"
    claimed = re.search(r"over ([\d,]+) times", readme)[1]
    measured = re.findall(r"^\| `aes128` \|.*`overwrite`.* ([\d,]+) \|$", TEXTS["benchmarks"], re.M)
    assert int(claimed.replace(",", "")) <= min(int(ratio.replace(",", "")) for ratio in measured)


def test_nothing_advises_installing_the_name_from_pypi():
    """That name is another project's."""
    installer = r"(pip[x3]? +install|uv +(add|tool +install))"
    advice = re.compile(rf"leaklab\[|{installer} +(-\S+ +)*['\"]?leaklab\b(?![/-])")
    for advised in ("pip install 'leaklab[board]'", "pip3 install -U leaklab", "uv add leaklab"):
        assert advice.search(advised)
    assert not advice.search("pip install leaklab-0.1.0.whl")
    folders = ("analysis", "capture", "core", "docs", "kernels", "reports", "sim", "src", "tvla")
    paths = [*ROOT.glob("*.md"), *(path for name in folders for path in (ROOT / name).rglob("*"))]
    texts = [path for path in paths if path.suffix in (".py", ".md", ".in", ".j2")]
    assert [path for path in texts if advice.search(path.read_text("utf-8"))] == []
