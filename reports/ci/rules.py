"""What a code review tool says of each kind of finding."""

from typing import Any

from leaklab._results import diagnostics
from leaklab.reports.diagnostics import KINDS

UNREACHED = "unreached"

_HARDEN = "`leaklab harden KERNEL -o DIR` writes a repaired copy."
_SUMMARIES = {
    diagnostics.UNDECIDED: "a probe is undecided",
    UNREACHED: "code that may handle a share never ran",
    "seed-unset": "a mask seed holds no randomness",
    "seed-reused": "two masks from one seed cancel",
    "seed-mismatch": "masked data is loaded under another seed",
    "masked-read-plainly": "masked data is read without unmasking",
    "plain-read-masked": "plain data is read as if it were masked",
    "fence-destroys-operand": "a fence clears the next instruction's operand",
}

HELP = {
    diagnostics.OVERWRITE: (
        "One share replaces another in a register or a memory word, so the bits that flip depend "
        "on the secret.",
        f"Clear the place first, or keep the shares in different places. {_HARDEN}",
    ),
    diagnostics.BUS_TRANSITION: (
        "Two shares pass over the same wires one after the other, so the bits that flip depend on "
        "the secret.",
        f"Put an instruction that handles no share between the two. {_HARDEN}",
    ),
    diagnostics.GLITCH: (
        "Two shares reach one net in the same cycle, so a glitch on it can depend on the secret.",
        "In RTL, put a register between them. Code needs a core that gates its idle units: use "
        "the build `ise-isolated`.",
    ),
    diagnostics.UNMASKED_VALUE: (
        "A single value depends on the secret: the masking is unsound as it was compiled.",
        "Look for a missing refresh, or for operations that the compiler regrouped.",
    ),
    diagnostics.TIMING: (
        "A branch, or an instruction whose duration varies, depends on a share.",
        "Compute both ways and select with a mask, or declassify the condition if it is public.",
    ),
    diagnostics.HIGHER_ORDER: (
        "The variance or a higher moment of a cycle, or a pair of cycles, depends on the secret.",
        "Use more shares than the order of the test, and keep them apart.",
    ),
    diagnostics.MEASURED: (
        "The traces captured from the board depend on the secret at this instruction.",
        "`leaklab crosscheck` shows whether the model explains it, and by which signal.",
    ),
    diagnostics.UNDECIDED: (
        "The prover could show neither that this probe is independent of the secret, nor that it "
        "leaks.",
        "`leaklab check` tests such probes statistically.",
    ),
    UNREACHED: (
        "No test ran this line, so the verdict says nothing of it.",
        "Add inputs or lengths that reach it to the manifest's `cases`.",
    ),
    "seed-unset": (
        "A `sec` load or store uses a seed that no random word was written to.",
        "Write one first or, if the caller does, set `caller_sets_seeds` in the manifest.",
    ),
    "fence-destroys-operand": (
        "A fence clears a register that holds a share, and the next instruction reads it.",
        "Put the result in another register, and clear that.",
    ),
    "seed-reused": (
        "A `sec` store replaces data that has the same mask, so the flips are those of the data.",
        "Use another seed, or store zero there first.",
    ),
    "seed-mismatch": (
        "A `sec` load uses another seed than the store did, or the seed has changed since.",
        "Load with the seed of the store, and change a seed only when its data is dead.",
    ),
    "masked-read-plainly": (
        "What a `sec` store wrote is read by an ordinary load, or is left in an output.",
        "Load it with `sec.lw` or `sec.lbu`, and store outputs with `sw` or `sb`.",
    ),
    "plain-read-masked": (
        "A `sec` load reads what an ordinary store wrote, and so garbles it.",
        "Use an ordinary load.",
    ),
}
"""The cause and the remedy."""

_UNEXPLAINED = ("This line is not safe as it stands.", "`leaklab check` prints the details.")


def summary_of(name: str) -> str:
    return (KINDS | _SUMMARIES).get(name, name).format(signal="a signal")


def rule_of(name: str) -> dict[str, Any]:
    cause, remedy = HELP.get(name, _UNEXPLAINED)
    return {
        "id": name,
        "shortDescription": {"text": summary_of(name)},
        "fullDescription": {"text": cause},
        "help": {"text": f"{cause} {remedy}", "markdown": f"{cause}\n\n{remedy}"},
    }
