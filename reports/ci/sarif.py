"""SARIF 2.1.0, with which code review tools mark the leaking lines."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leaklab._results.base import Verdict
from leaklab._results.diagnostics import Leak, LintFinding
from leaklab._results.repair import Case
from leaklab.reports import findings, wording
from leaklab.reports.ci.rules import UNREACHED, rule_of, summary_of
from leaklab.reports.contents import Test
from leaklab.reports.diagnostics import stack_lines, subject, what_leaks

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def sarif(cases: Sequence[Case]) -> str:
    """A leak that a campaign expects is a note. A test without an answer is an unsuccessful run."""
    results: list[dict[str, Any]] = []
    notices, seen = [], Counter[str]()

    def add(result: dict[str, Any], *traits: str) -> None:
        """A fingerprint has no line number, address or t, so that it outlasts edits elsewhere."""
        files = [place["physicalLocation"]["artifactLocation"] for place in result["locations"]]
        digest = hashlib.sha256(json.dumps([result["ruleId"], files, traits]).encode()).hexdigest()
        seen[digest] += 1
        fingerprint = f"{digest[:32]}:{seen[digest]}"
        results.append(result | {"partialFingerprints": {"leaklabFinding/v1": fingerprint}})

    for case in cases:
        check = case.check
        context = f"{case.name}; {wording.test_described(check)}"
        if declassified := wording.declassified(check):
            context += f"; declassified: {'; '.join(declassified)}"
        if check.rewritten:
            context += "; for a rewritten copy of the code"
        for leak in check.leaks:
            text = f"{what_leaks(leak)}: {subject(leak)} ({context})"
            result = _result(leak.kind, "note" if case.as_expected else "error", text, leak)
            # Registers are allotted anew whenever the code changes.
            add(result, case.name, *leak.source_text.split(), leak.group or leak.signal)
        for finding in check.lint:
            result = _result(finding.rule, "warning", finding.message, finding)
            add(result, case.name, *finding.source_text.split())
        for line in check.unreached:
            add(_unreached(line, case.name), case.name, re.sub(r":\d+$", "", line).split("/")[-1])
        notices += _notices(case, context)

    rules = [rule_of(name) for name in sorted({result["ruleId"] for result in results})]
    failed = any(notice["level"] == "error" for notice in notices)
    run = {
        "tool": {
            "driver": {"name": "leaklab", "version": metadata.version("leaklab"), "rules": rules}
        },
        "invocations": [{"executionSuccessful": not failed, "toolExecutionNotifications": notices}],
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _notices(case: Case, context: str) -> list[dict[str, Any]]:
    """For what marks no line, and so would look like a clean run."""
    check = case.check
    if not case.as_expected and (check.verdict is not Verdict.LEAK or not check.leaks):
        text = f"{case.name}: {check.verdict}, not {case.expected}. {wording.conclusion(check)}"
        return [{"level": "error", "message": _message(text)}]
    if limits := findings.limits(Test(check)):
        text = f"Limited test: {', '.join(limits)} ({context})"
        return [{"level": "warning", "message": _message(text)}]
    if (check.rewritten or check.declassified) and check.verdict is Verdict.NO_LEAK_DETECTED:
        return [{"level": "note", "message": _message(f"No leak was detected ({context})")}]
    return []


def _unreached(line: str, test: str) -> dict[str, Any]:
    """A library's code is named by its function, and has no place among the user's files."""
    has_line = line.rpartition(":")[2].isdigit()
    what = summary_of(UNREACHED) + ("" if has_line else f": {line}")
    return {
        "ruleId": UNREACHED,
        "level": "warning",
        "message": _message(f"{what} ({test})"),
        "locations": [_location(line)] if has_line else [],
    }


def _message(text: str) -> dict[str, str]:
    """Brackets would make a link of a user's text."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text)}


def _result(rule: str, level: str, text: str, finding: Leak | LintFinding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": rule,
        "level": level,
        "message": _message(text),
        "locations": [_location(finding.source)],
    }
    if finding.stack:
        texts = ({"message": _message(text)} for text in stack_lines(finding))
        pairs = zip(finding.stack, texts, strict=True)
        frames = [{"location": _location(frame.source) | text} for frame, text in pairs]
        result["stacks"] = [{"frames": frames}]
    if finding.earlier:
        earlier = _location(finding.earlier.source) | {"message": {"text": "the earlier value"}}
        result["relatedLocations"] = [earlier]
    return result


def _location(source: str) -> dict[str, Any]:
    file, _, line = source.rpartition(":")
    path = Path(file)
    if path.is_relative_to(Path.cwd()):  # services match paths from the repository's root
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"startLine": max(1, int(line))}
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
