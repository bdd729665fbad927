"""Small stand-alone designs, with their manifests."""

import subprocess

import tomli_w

PORTS = "input logic clk, rst, a0, a1, b0, b1, r, output logic z0, z1"
FIRST_LINE = 2
"""Of a body."""

# Lines 2 to 10 of a design. Its outputs are right from cycle 1 on.
DOM_AND = """\
logic p0, p1, c0, c1;
always_ff @(posedge clk) begin
  p0 <= a0 & b0;
  p1 <= a1 & b1;
  c0 <= (a0 & b1) ^ r;
  c1 <= (a1 & b0) ^ r;
end
assign z0 = p0 ^ c0;
assign z1 = p1 ^ c1;
"""
AFTER_DOM_AND = FIRST_LINE + DOM_AND.count("\n")


def argument(name, role, *ports, **more):
    return {"name": name, "role": role, "ports": list(ports or [name]), **more}


A, B = argument("a", "secret", "a0", "a1"), argument("b", "secret", "b0", "b1")
R, Z = argument("r", "random"), argument("z", "output", "z0", "z1")
AND = "def f(a, b): return bytes([a[0] & b[0]])"


def design(folder, body, *, ports=PORTS, args=(A, B, R, Z), rtl=(), reference=None, **more):
    """Writes the module `top`, and returns its manifest. `files` are further sources."""
    folder.mkdir(exist_ok=True)
    files = {"top.sv": f"module top ({ports});\n{body}\nendmodule\n", **more.pop("files", {})}
    for name, text in files.items():
        (folder / name).write_text(text)
    settings = {"top": "top", "clock": "clk", "reset": "rst", "cycles": 3, **dict(rtl)}
    manifest = {
        "name": "mine",
        "sources": list(files),
        "shares": 2,
        "rtl": {key: value for key, value in settings.items() if value is not None},
        "args": list(args),
    }
    if reference:
        (folder / "reference.py").write_text(reference)
        manifest["reference"] = "reference.py:f"
    (folder / "kernel.toml").write_text(tomli_w.dumps(manifest | more))
    return folder / "kernel.toml"


def line_of(leak):
    return int(leak.source.rpartition(":")[2])


def in_icarus(folder, sources, testbench):
    """The hex numbers that a testbench prints."""
    (folder / "bench.sv").write_text(f"module bench;\n{testbench}\nendmodule\n")
    includes = [f"-I{source.parent}" for source in sources]
    command = ["iverilog", "-g2012", "-o", "bench", "-s", "bench", *includes, *sources, "bench.sv"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    done = subprocess.run(["vvp", "-n", "bench"], cwd=folder, check=True, capture_output=True)
    return [int(word, 16) for word in done.stdout.split()]
