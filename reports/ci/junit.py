"""JUnit XML, which CI services show as test results."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from leaklab._results.base import Verdict
from leaklab._results.repair import Case
from leaklab.reports import findings, wording
from leaklab.reports.contents import Test
from leaklab.reports.terminal.simulation import check_text

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(cases: Sequence[Case]) -> str:
    """A verdict other than the expected one is a failure, and an invalid test an error."""
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="leaklab", tests=str(len(cases)))
    seen = Counter[str]()
    for case in cases:
        result = case.check
        # Services keep one test of each name, so a pass could hide a failure.
        seen[case.name] += 1
        name = case.name + (f" ({seen[case.name]})" if seen[case.name] > 1 else "")
        element = ElementTree.SubElement(
            suite, "testcase", classname=f"leaklab.{result.kernel}", name=name
        )
        if case.as_expected:
            detail = ElementTree.SubElement(element, "system-out")
        else:
            tag = "error" if result.verdict is Verdict.INVALID else "failure"
            message = f"{result.verdict}, not {case.expected}. {wording.conclusion(result)}"
            detail = ElementTree.SubElement(element, tag, message=message, type=str(result.verdict))
        limits = ", ".join(findings.limits(Test(result)))
        detail.text = (f"Limited test: {limits}.\n" if limits else "") + check_text(
            result, colour=False
        )
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, "unicode", xml_declaration=True)) + "\n"
