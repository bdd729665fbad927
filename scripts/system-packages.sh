#!/bin/sh
# Installs the system packages that leaklab needs and this machine lacks. Where there is no
# apt-get, it names them. Takes the Python interpreter to check, and --browser for what the tests
# need as well, or --long for the long ones.
set -eu
python=${1:-python3}
packages=""
names=""

lacks() {
  packages="$packages $1"
  names="$names
  - $2"
}

have_any() {
  for found in "$@"; do
    if [ -n "$found" ] && command -v "$found" >/dev/null 2>&1; then return 0; fi
  done
  return 1
}

gcc_has() {
  [ -f "$("$gcc" -print-file-name="$1")" ]
}

python_has() {
  "$python" -c "$1" >/dev/null 2>&1
}

have_any "${LEAKLAB_VERILATOR:-}" verilator || lacks verilator "Verilator 5 or later"
have_any "${LEAKLAB_CXX:-}" g++ clang++ c++ || lacks g++ "a C++17 compiler"
if have_any "${LEAKLAB_RISCV_GCC:-}" riscv64-unknown-elf-gcc riscv32-unknown-elf-gcc \
  riscv-none-elf-gcc riscv64-elf-gcc riscv32-elf-gcc riscv64-unknown-linux-gnu-gcc \
  riscv32-unknown-linux-gnu-gcc riscv64-linux-gnu-gcc; then
  gcc=$found
else
  lacks gcc-riscv64-unknown-elf "GCC 11 or later for RISC-V"
  gcc=false
fi
# Debian's picolibc serves only Debian's GCC. Other toolchains bring a C library of their own.
if [ "$gcc" = false ] || [ "$gcc" = riscv64-unknown-elf-gcc ]; then
  gcc_has picolibc.specs || gcc_has libc.a ||
    lacks picolibc-riscv64-unknown-elf "picolibc, a C library for the target"
fi
python_has 'import ensurepip, venv' || lacks python3-venv "Python 3.11 or later, with venv"
python_has 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' ||
  lacks python3-dev "Python's C headers"
if [ "${2:-}" = --browser ]; then
  have_any "${LEAKLAB_CHROMIUM:-}" chromium chromium-browser google-chrome ||
    lacks chromium "Chromium or Chrome, to test the HTML report"
  have_any ld.lld || lacks lld "lld, to test that hardened code links with it"
  have_any iverilog || lacks iverilog "Icarus Verilog, to test the gate delays"
  have_any cmake || lacks cmake "CMake, to test the manual's project"
fi
if [ "${2:-}" = --long ]; then
  have_any "${LEAKLAB_FIREFOX:-}" firefox-esr firefox ||
    lacks firefox-esr "Firefox, to test the HTML report in a second browser"
  have_any "${LEAKLAB_CLANG:-}" clang || lacks clang "Clang, to test a second compiler"
fi

if [ -n "$packages" ]; then
  sudo=""
  [ "$(id -u)" -eq 0 ] || sudo=sudo
  if ! have_any apt-get || { [ -n "$sudo" ] && ! have_any sudo; }; then
    echo "leaklab needs these, and cannot install them here:$names" >&2
    echo "Install them and run make again. Debian's and Ubuntu's packages are:$packages" >&2
    exit 1
  fi
  echo "Installing with ${sudo:+sudo }apt-get:$packages"
  $sudo apt-get update
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $packages
fi

if ! python_has 'import sys; sys.exit(sys.version_info < (3, 11))'; then
  echo "leaklab needs Python 3.11 or later, and $python is $("$python" -V 2>&1)." >&2
  echo "Install a newer one and name it, as in: make setup PYTHON=python3.11" >&2
  exit 1
fi
