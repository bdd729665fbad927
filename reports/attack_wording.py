"""What is said of an attack, in the terminal and on the page alike."""

from collections.abc import Sequence

from leaklab._results.attacks import AttackResult, CpaResult, KeyPart, TemplateResult
from leaklab.reports.wording import counted, listed, traces_of

_ROUND_KEY_BYTES, _BYTE_VALUES = 16, 256


def method(result: AttackResult) -> str:
    return "CPA" if isinstance(result, CpaResult) else "A template attack"


def described(result: AttackResult) -> str:
    text = f"{traces_of(result.traces, result.origin)}, {result.samples:,} samples, {result.target}"
    if isinstance(result, CpaResult):
        order = "first order" if result.window is None else f"second order within {result.window}"
        return f"{text}, {result.model} model, {order}"
    assert isinstance(result, TemplateResult)
    return (
        f"{text} in {counted(1 + len(result.masks), 'share')}, profiled on "
        f"{traces_of(result.profile_traces, result.profile_origin)} of {result.profile}"
    )


def key_text(result: AttackResult) -> str:
    """With ?? for an undetermined byte. Through a key schedule, one leaves the whole key open."""
    guesses = result.parts[: len(result.key)]
    size = _guess_bytes(result)
    spelt = [part.guess.to_bytes(size, "little") for part in guesses]
    if b"".join(spelt) == result.key:
        pairs = zip(guesses, spelt, strict=True)
        return "".join("??" * size if part.undetermined else guess.hex() for part, guess in pairs)
    return result.key.hex() + ("?" if any(part.undetermined for part in guesses) else "")


def key_name(result: AttackResult) -> str:
    return f"{result.round_key} round key" if result.round_key else "key"


def conclusion(result: AttackResult) -> str:
    tied = [str(number) for number, part in enumerate(result.parts) if part.undetermined]
    sentences = [_standing(result)]
    if len(tied) == 1:
        sentences.append(f"Part {tied[0]} is undetermined: its best guesses tie.")
    elif tied:
        sentences.append(f"Parts {listed(tied)} are undetermined: their best guesses tie.")
    return " ".join(filter(None, [*sentences, keys_left(result)]))


def _standing(result: AttackResult) -> str:
    if result.round_key and result.key_correct is None:
        if result.known_key:
            what = f"It is that of the known {8 * len(result.known_key)}-bit key."
        elif len(result.parts) > _ROUND_KEY_BYTES:
            what = "It is a guess at part of the key."
        else:
            what = "No 128-bit key with it fits the set's texts, so it may be part of a longer one."
        return f"{what} The next round, which has the rest, shows nothing above noise."
    if result.known_key is None:
        may_be_longer = result.target.startswith("aes-") and len(result.key) == _ROUND_KEY_BYTES
        hint = " For AES-192 or AES-256, give --key-bits." if may_be_longer else ""
        return {
            True: "It is right: it encrypts the set's plaintexts to its ciphertexts.",
            False: "It is wrong: it does not encrypt the set's plaintexts to its ciphertexts.",
            None: f"It is a guess: there is nothing to check it against.{hint}",
        }[result.key_correct]
    if result.key_correct:
        return f"It is the known key, from {counted(result.traces_to_disclosure or 0, 'trace')} on."
    found = sum(part.rank == 1 for part in result.parts)
    return f"It is not the known key: {found} of {len(result.parts)} parts are right."


def power(bits: float) -> str:
    return f"2^{bits:.1f}"


def keys_left(result: AttackResult) -> str:
    left = result.keys_left
    if left is None or result.key_correct:
        return ""
    if left.bits is not None:
        bounds = f"{power(left.lower)} and {power(left.upper)}"
        ranked = f"{power(left.bits)} keys left: the right one ranks between {bounds}."
        if _misleads_the_next_round(result):
            ranked += " Attacking the next round again with other guesses may take far fewer."
        return ranked
    if not left.upper or not any(part.above_noise for part in result.parts):
        return ""
    return (
        f"At most {power(left.upper)} keys left, if the parts above noise are right. Far fewer "
        "may do: only a known key can be ranked."
    )


def keys_left_cell(result: AttackResult) -> str:
    left = result.keys_left
    return "-" if left is None or left.bits is None else power(left.bits)


def _misleads_the_next_round(result: AttackResult) -> bool:
    has_two_rounds = result.target.startswith("aes-") and len(result.parts) > _ROUND_KEY_BYTES
    return has_two_rounds and any(part.rank != 1 for part in result.parts[:_ROUND_KEY_BYTES])


def parts_recovered(attack: AttackResult) -> int:
    """A right guess that does not stand above the noise is luck."""
    return sum(part.above_noise and part.rank == 1 for part in attack.parts)


def key_outcome(attack: AttackResult) -> str:
    if not attack.key_correct and (parts := parts_recovered(attack)):
        return f"{parts} of {len(attack.parts)} key parts recovered"
    outcomes = {True: "key recovered", False: "key not recovered", None: "key not checked"}
    return outcomes[attack.key_correct]


def above_noise(result: AttackResult) -> str:
    verb = "correlate" if isinstance(result, CpaResult) else "score"
    clear = sum(part.above_noise for part in result.parts)
    return f"{clear} of {len(result.parts)} parts {verb} above"


def _guess_bytes(result: AttackResult) -> int:
    return 1 if result.scores.shape[1] <= _BYTE_VALUES else 2


def _guess(result: AttackResult, part: KeyPart) -> str:
    """A byte in hex, and a wider guess, such as a coefficient, in decimal."""
    if part.undetermined:
        return "??"
    return f"{part.guess:02x}" if _guess_bytes(result) == 1 else str(part.guess)


def key_rows(result: AttackResult) -> Sequence[Sequence[str]]:
    """The first holds the headings."""
    rows = [("Part", "Guess", "Score", "Runner-up", "Sample", "Above noise", "Rank")]
    digits = 3 if isinstance(result, CpaResult) else 1
    for number, part in enumerate(result.parts):
        paired = "" if part.paired_sample is None else f"{part.paired_sample} x "
        rows.append(
            (
                str(number),
                _guess(result, part),
                f"{part.score:.{digits}f}",
                f"{part.runner_up:.{digits}f}",
                f"{paired}{part.sample}",
                "tie" if part.undetermined else "yes" if part.above_noise else "no",
                str(part.rank or "-"),
            )
        )
    return rows
