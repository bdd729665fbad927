"""JUnit, SARIF, campaigns, the pytest plugin and the tutorial."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import leaklab
from leaklab._results.diagnostics import UNDECIDED
from leaklab.kernels.execution import lint
from leaklab.reports.ci import rules
from leaklab.reports.diagnostics import KINDS
from support.cli import leaklab as command
from support.kernels import MASKED_AND, ROOT


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(MASKED_AND.parent, Path("my and"))


@pytest.mark.parametrize(
    ("options", "outcome"),
    [
        ([], "failure"),
        (["--build", "flush"], "system-out"),
        (["--build", "flush", "-n", "3"], "error"),
    ],
)
def test_junit(project, options, outcome):
    manifest = project / "kernel.toml"
    manifest.write_text(manifest.read_text().replace("masked-and", "<&\\u0001]]>"))
    command("check", project, *options, "--junit", "reports/out.xml")
    suite = ElementTree.parse("reports/out.xml").find("testsuite")
    ((detail,),) = suite
    assert detail.tag == outcome
    assert "<&?]]>" in detail.text
    assert "simulated traces" in detail.text
    counts = [int(suite.get(key)) for key in ("tests", "failures", "errors")]
    assert counts == [1, outcome == "failure", outcome == "error"]


def sarif_of(*arguments):
    command(*arguments, "--sarif", "out.sarif")
    document = json.loads(Path("out.sarif").read_text())
    assert document["version"] == "2.1.0"
    assert document["$schema"].endswith("/sarif-schema-2.1.0.json")
    return document["runs"][0]


def test_sarif(project):
    run = sarif_of("check", project.absolute())
    first = run["results"][0]
    assert (first["ruleId"], first["level"]) == ("overwrite", "error")
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["overwrite"]
    where, earlier = (
        first[key][0]["physicalLocation"] for key in ("locations", "relatedLocations")
    )
    assert where["artifactLocation"]["uri"] == "my%20and/and.S"
    assert where["region"]["startLine"] == earlier["region"]["startLine"] + 1


def test_sarif_has_help_and_fingerprints_that_outlast_an_edit(project):
    def places(run):
        return {
            result["partialFingerprints"]["leaklabFinding/v1"]: result["locations"]
            for result in run["results"]
        }

    before = sarif_of("check", project, "-n", "2k")
    assert "leaklab harden" in before["tool"]["driver"]["rules"][0]["help"]["text"]
    source = Path("my and/and.S")
    source.write_text(f"// Two more lines.\n\n{source.read_text()}")
    after = sarif_of("check", project, "-n", "3k", "--seed", "1")
    assert len(places(before)) == len(before["results"]) > 1
    assert places(before).keys() == places(after).keys()
    assert places(before) != places(after)


def test_every_kind_of_finding_has_its_own_help():
    linted = re.findall(r'Violation\(\s*"([\w-]+)"', Path(lint.__file__).read_text())
    assert linted
    assert {*KINDS, *linted, UNDECIDED, rules.UNREACHED} <= rules.HELP.keys()


def test_sarif_tells_a_quiet_test_from_an_invalid_one(project):
    quiet, invalid = (
        sarif_of("check", project, "--build", "flush"),
        sarif_of("check", project, "--build", "flush", "-n", "3"),
    )
    assert quiet["results"] == invalid["results"] == []
    assert quiet["invocations"][0]["executionSuccessful"]
    assert not invalid["invocations"][0]["executionSuccessful"]


def test_a_leak_that_only_the_prover_finds_fails_in_ci(project):
    kernel = leaklab.new("starter").folder
    result = leaklab.compare(kernel, traces=5000, noise=60, junit="out.xml", sarif="out.sarif")
    assert result.builds["plain"].t_test == "no-leak-detected"
    name = "starter, 2 shares, plain, overwrite"
    (failure,) = ElementTree.parse("out.xml").findall(f"*/*[@name='{name}']/failure")
    assert "The prover found" in failure.text
    assert '"level": "error"' in Path("out.sarif").read_text()


CAMPAIGN = """traces = 5e3
[[tests]]
kernels = ["../my and"]
builds = ["flush", "ise-area"]
[[tests]]
kernels = ["../my and/kernel.toml"]
builds = ["plain"]
traces = 2000
expect = "leak"
"""


def campaign(text, *options):
    Path("ci").mkdir(exist_ok=True)
    Path("ci/campaign.toml").write_text(text)
    return command("campaign", "ci/campaign.toml", *options)


def test_a_campaign_as_expected(project):
    outcome = campaign(CAMPAIGN, "--json", "--junit", "out.xml")
    checks = [case["check"] for case in outcome.json["cases"]]
    assert outcome.code == 0
    assert [(check["build"], check["traces"]) for check in checks] == [
        ("flush", 5000),
        ("ise-area", 5000),
        ("plain", 2000),
    ]
    assert ElementTree.parse("out.xml").find("testsuite").get("failures") == "0"


def test_a_campaign_takes_the_options_of_check_and_shows_their_notes(project):
    options = 'traces = "2k"\ndesign = "fixed-vs-fixed"\ninputs = {x = "00000000"}'
    outcome = campaign(f'{options}\n[[tests]]\nkernels = ["../my and"]\nbuilds = ["flush"]')
    assert outcome.code == 0
    for phrase in ("fixed-vs-fixed", "2,000", "same value of the secret x"):
        assert phrase in outcome.out


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ('expect = "leak"', "", 1),
        ('["plain"]', '["flush"]', 1),
        ('["plain"]\ntraces = 2000', '["flush"]\ntraces = 3', 3),
    ],
)
def test_a_campaign_with_a_surprise(project, old, new, code):
    outcome = campaign(CAMPAIGN.replace(old, new))
    assert outcome.code == code
    assert "2 as expected, 1 not" in outcome.out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("expect", "expct", "campaign.toml:9: unknown key 'expct'"),
        ('["plain"]', '["plane"]', "[[tests]] number 2: Unknown build 'plane'"),
        ("2000", "0.5", "whole number"),
    ],
)
def test_a_campaign_is_validated_before_it_runs(project, old, new, message):
    outcome = campaign(CAMPAIGN.replace(old, new))
    assert outcome.code == 2
    assert message in outcome.err
    assert "Testing" not in outcome.err


def test_assert_no_leakage(assert_no_leakage):
    assert assert_no_leakage(MASKED_AND, "flush", traces=5000).traces == 5000
    with pytest.raises(AssertionError, match=r"and\.S:\d+: error: shares meet"):
        assert_no_leakage(MASKED_AND, traces=5000)
    with pytest.raises(AssertionError, match="invalid"):
        assert_no_leakage(MASKED_AND, "flush", traces=3)


def test_new_never_replaces_anything(project):
    with pytest.raises(leaklab.InputError, match="not empty"):
        leaklab.new(project)
    assert leaklab.check(leaklab.new('odd "name"').folder, traces=2000).kernel == "odd-name-"


def test_pytests_options_override_every_call(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "def test_it(assert_no_leakage):\n"
        "    result = assert_no_leakage('gadget-and', model='values', traces=9000, seed=1)\n"
        "    assert (result.traces, result.seed) == (3000, 7)\n"
    )
    command = [sys.executable, "-m", "pytest", "--leaklab-traces", "3k", "--leaklab-seed", "7"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout


def test_the_tutorial(tmp_path):
    """Runs each command of the page in one shell, and finds each line shown in its output."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    steps = [
        step.strip().split("\n") for step in re.split(r"^\$ ", "".join(blocks), flags=re.M)[1:]
    ]
    script = "".join(f'{step[0]}\ncode=$?; echo "<next>"; (exit $code)\n' for step in steps)
    variables = {name: value for name, value in os.environ.items() if "PYTEST" not in name}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    done = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    assert len(steps) > 6
    for (typed, *shown), output in zip(steps, done.stdout.split("<next>"), strict=False):
        for line in shown:
            pattern = ".*".join(map(re.escape, line.strip().split("...")))
            assert re.search(pattern, output), f"{typed}\n{line}\n{output}\n{done.stderr}"
