"""The riscv-tests and the architectural tests that come inside the Ibex package."""

from pathlib import Path

import pythondata_cpu_ibex

from hardware.rig.programs import ENVIRONMENT, build

_VENDOR = Path(pythondata_cpu_ibex.data_location, "vendor")
_ISA = _VENDOR / "riscv-tests/isa"
_ARCHITECTURAL = _VENDOR / "riscv-arch-tests/riscv-test-suite"

RISCV_TESTS = {
    f"{suite}-{path.stem}": path
    for suite in ("rv32ui", "rv32um", "rv32uc", "rv32mi")
    for path in sorted((_ISA / suite).glob("*.S"))
}
ARCHITECTURAL_TESTS = {
    f"{suite}-{path.stem}": path
    for suite in "IMC"
    for path in sorted((_ARCHITECTURAL / "rv32i_m" / suite / "src").glob("*.S"))
}
# The suite B also has Zba, Zbc and Zbs, and K the scalar cryptography.
_BITMANIP = {
    "B": "andn clz cpop ctz max maxu min minu orcb_32 orn rev8_32 rol ror rori sext-b sext-h xnor "
    "zext-h_32",
    "K": "brev8_32 pack packh unzip xperm4 xperm8 zip",
}
BITMANIP_TESTS = {
    f"{suite}-{name}": _ARCHITECTURAL / "rv32i_m" / suite / "src" / f"{name}-01.S"
    for suite, names in _BITMANIP.items()
    for name in names.split()
}


def build_riscv_test(source, folder):
    environment = _VENDOR / "riscv-test-env"
    includes = (ENVIRONMENT, environment, environment / "p", _ISA / "macros/scalar")
    return build(folder, source, *(f"-I{path}" for path in includes), extensions="im")


def build_architectural_test(name, folder, more=""):
    source = (ARCHITECTURAL_TESTS | BITMANIP_TESTS)[name]
    defines = ["-DXLEN=32", "-DTEST_CASE_1=True"]
    if "def rvtest_mtrap_routine=True" in source.read_text():
        defines.append("-Drvtest_mtrap_routine=True")
    includes = (f"-I{ENVIRONMENT}", f"-I{_ARCHITECTURAL / 'env'}")

    def padded(size):
        options = (*defines, f"-DBOOT_PADDING={size}", *includes)
        letters = "imc" if name[0] == "C" else "im"
        return build(folder, source, *options, extensions=letters + more)

    # A test's trap handler has to start where Ibex's mtvec can point: at a multiple of 256.
    program = padded(0)
    misalignment = -program.symbols.get("Mtrampoline", 0) % 256
    return padded(misalignment) if misalignment else program
