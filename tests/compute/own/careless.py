"""Its unit has an array for its state, and a pipeline register that it never clears."""

from leaklab.core.compute.table import Operation

STATE_WORDS = 2


def put(a, _b, immediate, *words):
    return words[immediate], *(a if n == immediate else word for n, word in enumerate(words))


INSTRUCTIONS = (
    Operation("careless.put", put, registers=1, immediates=2, linear=True, stateful=True),
    Operation("careless.wipe", lambda *_: (0, 0, 0), registers=1, stateful=True),
    Operation("careless.xor", lambda a, b, _: a ^ b, linear=True, cycles=2),
)
