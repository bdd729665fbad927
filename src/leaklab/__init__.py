"""A leakage-assessment lab for masked software on the Ibex RISC-V core.

The names in `__all__` are the public API. Everything else, subpackages included, is private.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from leaklab._board_options import BoardOptions
from leaklab._command_line import FUNCTIONS
from leaklab._errors import InputError, LeaklabError, ToolError
from leaklab._progress import show_progress
from leaklab._read_options import ReadOptions

if TYPE_CHECKING:
    from leaklab._results.analysis import (
        AlignResult,
        SnrPeak,
        SnrResult,
        TvlaResult,
    )
    from leaklab._results.attacks import (
        AttackResult,
        CpaResult,
        KeyPart,
        KeysLeft,
        Ranking,
        ShareTemplate,
        TemplateResult,
    )
    from leaklab._results.base import Verdict
    from leaklab._results.boards import (
        BitstreamResult,
        CaptureControl,
        CaptureResult,
        CrosscheckResult,
        Finding,
        FirmwareResult,
        FitResult,
        FittedGroup,
        FpgaProject,
        RoutedCore,
        RouteResult,
    )
    from leaklab._results.caveats import Caveat, CaveatKind
    from leaklab._results.diagnostics import Leak, LintFinding, LintResult, Place, StackFrame
    from leaklab._results.files import ConvertResult, SetInfo
    from leaklab._results.hardware import AreaResult, CoreArea, ExportResult
    from leaklab._results.installation import (
        BoardStep,
        Catalogue,
        Diagnosis,
        KernelInfo,
        ToolStatus,
    )
    from leaklab._results.judged import Declassified
    from leaklab._results.proofs import (
        MetValue,
        Net,
        ProofResult,
        ProofVerdict,
        ProvedLeak,
        Witness,
    )
    from leaklab._results.repair import (
        CampaignResult,
        Case,
        Change,
        HardenResult,
        NewResult,
        Tested,
    )
    from leaklab._results.reportable import Reportable, ReportResult
    from leaklab._results.simulation import (
        CheckResult,
        CompareResult,
        Control,
        ModelVerdict,
        ProbeTest,
        RunResult,
        SimulateResult,
    )
    from leaklab._results.statistics import Checkpoint, StatisticSummary
    from leaklab._workflows.acquire import acquire
    from leaklab._workflows.align import align
    from leaklab._workflows.area import area
    from leaklab._workflows.assert_no_leakage import assert_no_leakage
    from leaklab._workflows.bitstream import bitstream
    from leaklab._workflows.campaign import campaign
    from leaklab._workflows.catalogue import catalogue
    from leaklab._workflows.check import check
    from leaklab._workflows.compare import compare
    from leaklab._workflows.convert import convert
    from leaklab._workflows.cpa import cpa
    from leaklab._workflows.crosscheck import crosscheck
    from leaklab._workflows.doctor import doctor
    from leaklab._workflows.export_rtl import export_rtl
    from leaklab._workflows.firmware import firmware
    from leaklab._workflows.fit import fit
    from leaklab._workflows.harden import harden
    from leaklab._workflows.info import info
    from leaklab._workflows.lint import lint
    from leaklab._workflows.load_result import load_result
    from leaklab._workflows.new import new
    from leaklab._workflows.prove import prove
    from leaklab._workflows.report import report
    from leaklab._workflows.rewrite import rewrite
    from leaklab._workflows.route import route
    from leaklab._workflows.run import run
    from leaklab._workflows.simulate import simulate
    from leaklab._workflows.snr import snr
    from leaklab._workflows.template import template
    from leaklab._workflows.to_scared import to_scared
    from leaklab._workflows.ttest import ttest

__all__ = [
    "AlignResult",
    "AreaResult",
    "AttackResult",
    "BitstreamResult",
    "BoardOptions",
    "BoardStep",
    "CampaignResult",
    "CaptureControl",
    "CaptureResult",
    "Case",
    "Catalogue",
    "Caveat",
    "CaveatKind",
    "Change",
    "CheckResult",
    "Checkpoint",
    "CompareResult",
    "Control",
    "ConvertResult",
    "CoreArea",
    "CpaResult",
    "CrosscheckResult",
    "Declassified",
    "Diagnosis",
    "ExportResult",
    "Finding",
    "FirmwareResult",
    "FitResult",
    "FittedGroup",
    "FpgaProject",
    "HardenResult",
    "InputError",
    "KernelInfo",
    "KeyPart",
    "KeysLeft",
    "Leak",
    "LeaklabError",
    "LintFinding",
    "LintResult",
    "MetValue",
    "ModelVerdict",
    "Net",
    "NewResult",
    "Place",
    "ProbeTest",
    "ProofResult",
    "ProofVerdict",
    "ProvedLeak",
    "Ranking",
    "ReadOptions",
    "ReportResult",
    "Reportable",
    "RouteResult",
    "RoutedCore",
    "RunResult",
    "SetInfo",
    "ShareTemplate",
    "SimulateResult",
    "SnrPeak",
    "SnrResult",
    "StackFrame",
    "StatisticSummary",
    "TemplateResult",
    "Tested",
    "ToolError",
    "ToolStatus",
    "TvlaResult",
    "Verdict",
    "Witness",
    "acquire",
    "align",
    "area",
    "assert_no_leakage",
    "bitstream",
    "campaign",
    "catalogue",
    "check",
    "compare",
    "convert",
    "cpa",
    "crosscheck",
    "doctor",
    "export_rtl",
    "firmware",
    "fit",
    "harden",
    "info",
    "lint",
    "load_result",
    "new",
    "prove",
    "report",
    "rewrite",
    "route",
    "run",
    "show_progress",
    "simulate",
    "snr",
    "template",
    "to_scared",
    "ttest",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Loads on first use, so that `leaklab --help` does not wait for numpy."""
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("leaklab")
        if name not in __all__:
            function = FUNCTIONS.get(name)
            hint = f". That command is the function leaklab.{function}" if function else ""
            raise AttributeError(f"module 'leaklab' has no attribute '{name}'{hint}")
        if name.islower():
            importlib.import_module("leaklab._vector_path").require_known()
            return getattr(importlib.import_module(f"leaklab._workflows.{name}"), name)
        homes = pkgutil.iter_modules(importlib.import_module("leaklab._results").__path__)
        modules = (importlib.import_module(f"leaklab._results.{home.name}") for home in homes)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return __all__

else:
    __version__: str
