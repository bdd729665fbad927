"""A user's own compute extension, with one instruction of each kind."""

from support.kernels import ROOT, write_kernel

DEMO = ROOT / "tests/compute/own/demo.py"
CARELESS = DEMO.with_name("careless.py")


def demo_kernel(folder, body=None, *, extra="", table=DEMO, **options):
    """As `write_kernel`, with ext.h and the demo's instructions at hand."""
    manifest = write_kernel(folder, body, extra=f'extension = "{table}"\n{extra}', **options)
    source = next(folder.glob("kernel.[cS]"))
    source.write_text(f'#include "ext.h"\n#line 1\n{source.read_text()}')
    return manifest
