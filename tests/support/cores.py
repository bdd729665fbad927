"""The described cores that tests run on."""

import shutil

from leaklab._cache import package_path
from leaklab.core.described.description import SHIPPED
from support.tiers import case

STARTER = package_path("core", "starter")
# The shipped ones take a synthesis each.
CORES = ["tiny", *(case(name, long=True) for name in SHIPPED)]


def tiny_core(folder, *edits):
    """What `new --core` writes. Each edit is a file, a text in it, and what replaces that."""
    shutil.copytree(STARTER, folder)
    for name, old, new in (("core.toml", "@NAME@", "tiny"), *edits):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
    return folder / "core.toml"
