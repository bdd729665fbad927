"""Proves the RTL's assertions by induction, with Yosys's SAT solver."""

from enum import Enum

from leaklab.core.yosys import run_yosys

# The base case starts with a reset. Otherwise every input is free in every step.
_SCRIPT = """
read_slang -j 1 {flags} -DLEAKLAB_ASSERTIONS --top {top} {files}
setattr -unset keep_hierarchy; setattr -mod -unset keep_hierarchy
proc; flatten; async2sync; chformal -lower
{narrow}
tee -q -o assertions.txt select -list t:$assert
delete -output; opt -fast; memory; opt -fast
tee -q -o proof.txt sat -tempinduct -prove-asserts -set-assumes \
  -set-at 1 rst_ni 0 -seq 1 -maxsteps 4
"""


class Outcome(Enum):
    PROVED = "Induction step proven: SUCCESS"
    REFUTED = "model found for base case: FAIL"
    UNDECIDED = "Reached maximum number of time steps"


def prove(core, top, folder, mutation=None):
    """Returns the outcome, and the names of the assertions that it covers."""
    sources = core.sources.stage(folder)
    if mutation:
        mutation.apply(folder, when="1'b1")
    flags, files, narrow = sources.flags, sources.files, ""
    if top == "leaklab_core":
        # The scrubber's assertions rest on an assumption, and the others must not.
        flags, narrow = (
            (*flags, f"-G Variant={core.parameters['Variant']}"),
            "chformal -remove c:*u_bus*",
        )
    else:
        files = [name for name in files if name.endswith(("_pkg.sv", f"{top}.sv"))]
    script = _SCRIPT.format(flags=" ".join(flags), top=top, files=" ".join(files), narrow=narrow)
    run_yosys(script, folder)
    log = (folder / "proof.txt").read_text()
    (outcome,) = (outcome for outcome in Outcome if outcome.value in log)
    listed = (folder / "assertions.txt").read_text().split()
    return outcome, {name.replace("/", ".").rpartition(".")[2] for name in listed}
