"""What `harden` costs on aes128, confirmed at ten million traces. Prints Markdown."""

import tempfile

import leaklab

TRACES = 10_000_000
CASES = (
    ("flush", "overwrite"),
    ("ise-area", "overwrite"),
    ("ise-latency", "overwrite"),
    ("ise-latency", "datapath"),
)


def main() -> None:
    print("| Build | Model | Verdict | Max \\|t\\| | Threshold | Changes | Cycles | Code bytes |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for build, model in CASES:
        with tempfile.TemporaryDirectory() as folder, leaklab.show_progress():
            result = leaklab.harden("aes128", build, output=folder, traces=TRACES, model=model)
        cycles = result.cycles / result.cycles_before - 1
        size = result.code_bytes / result.code_bytes_before - 1
        print(
            f"| `{build}` | `{model}` | {result.verdict} | {result.check.max_t:.2f} | "
            f"{result.check.threshold:.2f} | {len(result.changes)} | "
            f"{result.cycles:,} ({cycles:+.1%}) | {result.code_bytes:,} ({size:+.1%}) |",
            flush=True,
        )


if __name__ == "__main__":
    main()
