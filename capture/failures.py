"""What can go wrong with one attempt at some traces."""

from enum import StrEnum


class FailureKind(StrEnum):
    TIMEOUT = "timeout"
    BAD_REPLY = "bad-reply"
    REFUSED = "refused"
    STALE_REPLY = "stale-reply"
    WRONG_RESULT = "wrong-result"
    TRIGGER = "trigger"
    SCOPE = "scope"


class AttemptError(Exception):
    """Nothing of this attempt may be stored, and another may succeed."""

    def __init__(self, kind: FailureKind, what: str) -> None:
        super().__init__(what)
        self.kind = kind


REMEDIES = {
    FailureKind.TIMEOUT: (
        "Check the cable, the target's power and clock, the baud rate, and that it has the right "
        "bitstream or firmware."
    ),
    FailureKind.BAD_REPLY: "Check the baud rate, the clock, --protocol and the cable.",
    FailureKind.REFUSED: (
        "Check the baud rate, the cable, and that the target has the right firmware."
    ),
    FailureKind.STALE_REPLY: "Check that the target sends nothing unasked, such as debugging text.",
    FailureKind.WRONG_RESULT: "Correct the kernel or its reference, or try a lower --clock.",
    FailureKind.TRIGGER: "Check that the trigger reaches IO4, and that nothing else drives it.",
    FailureKind.SCOPE: "Try --batch 1, or a lower --clock.",
}
