"""The deepest tests of aes128, as whole commands on one thread."""

from keeping import kept
from measuring import processor, timed_command
from tables import Rows, table, write_tables


@kept
def figures(build: str, traces: int) -> list[object]:
    words = f"check aes128 --build {build} --model overwrite -n {traces} --jobs 1".split()
    result, seconds, megabytes = timed_command(*words)
    verdict = f"{result['verdict']}, {result['max_t']:.2f} of {result['threshold']:.2f}"
    effect = f"{result['detectable_effect']:.4f}"
    return [result["traces"], verdict, effect, round(seconds / 60), round(megabytes), processor()]


@table
def deepest() -> Rows:
    yield "Build", "Traces", "Verdict", "Detectable flips", "CPU minutes", "Peak MB", "Processor"
    for build, traces in (("ise-latency", 10**9), ("ise-area", 10**8)):
        yield f"`{build}`", *figures(build, traces)


if __name__ == "__main__":
    write_tables()
