"""`leaklab campaign`."""

from os import PathLike
from pathlib import Path

from leaklab import _progress
from leaklab._cluster import connected
from leaklab._options import FileName, job_count
from leaklab._results.repair import CampaignResult
from leaklab._workflows.reporting import Reporting, recorded
from leaklab.reports.ci.files import CiFiles, case_of
from leaklab.sim.checking.campaign_file import read_campaign
from leaklab.tvla.options import TTestOptions


@recorded
def campaign(
    file: str | PathLike[str],
    *,
    output: FileName = None,
    junit: FileName = None,
    sarif: FileName = None,
    jobs: int | None = None,
    checkpoint: FileName = None,
    scheduler: str | None = None,
) -> CampaignResult:
    """Checks each combination of kernel, build and model that a TOML file lists.

    Each has an expected verdict. The whole file is validated before the first test runs.
    `output`, `checkpoint` and `scheduler` are those of `check`.
    """
    ci_files, reporting = CiFiles(junit, sarif), Reporting(output)
    planned = read_campaign(Path(file), TTestOptions(jobs=job_count(jobs), checkpoint=checkpoint))
    cases = []
    with connected(scheduler) as cluster, _progress.task("Campaign", len(planned)) as advance:
        for check in planned:
            cases.append(case_of(check.run(cluster), check.expected))
            advance(1)
    whole = CampaignResult(as_expected=all(case.as_expected for case in cases), cases=tuple(cases))
    whole = reporting.finish(whole, simulates=True)
    ci_files.write(cases)
    return whole
