"""Results to draw. Each is made once in a process."""

import tempfile
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from pathlib import Path

import numpy as np

import leaklab
from support import synthetic
from support.kernels import MASKED_AND

# It would run, link, format or compute in one format or another, if it were not kept as text.
AWKWARD = '=1+1 </script><img src=x onerror="alert(1)"> $\\frac{$ & _a|b_ ]]> %#\x1b 漢'


@cache
def comparison():
    return leaklab.compare(MASKED_AND, traces=10_000, jobs=1)


@cache
def stored():
    """The results of tvla, cpa and snr, on traces with known leaks."""
    classes = np.arange(1000) % 2
    samples = synthetic.rng().normal(size=(1000, 300))
    samples[:, 70] += classes
    samples[:, 100] = classes
    samples[:, 150:160] = 7
    samples[:, 207] += samples[:, 200] * classes
    plaintexts = synthetic.random_bytes(300)
    weights = synthetic.noisy(synthetic.WEIGHTS[synthetic.sbox_outputs(plaintexts)])
    with tempfile.TemporaryDirectory() as folder:
        tested = synthetic.save_set(Path(folder, "t.zarr"), samples, classes, "measured")
        attacked = synthetic.save_set(Path(folder, "a.zarr"), weights, plaintext=plaintexts)
        return (
            replace(leaklab.ttest(tested, order=2, window=8, jobs=1), source="t.zarr"),
            replace(leaklab.cpa(attacked, key=synthetic.KEY, jobs=1), source="a.zarr"),
            replace(leaklab.snr(attacked, jobs=1), source="a.zarr"),
        )


@cache
def on_the_buses():
    """Most of its leaks show while the instruction before theirs still runs."""
    return leaklab.check(MASKED_AND, "ise-area", model="datapath", traces=4000, jobs=1)


def awkward_check():
    """The plain build, with every text that a user chooses replaced."""
    plain = comparison().builds["plain"]
    code, count = plain.code, len(plain.code.pcs)
    sources = tuple(f"{AWKWARD}:{number + 1}" for number in range(count))
    code = replace(
        code,
        sources=sources,
        functions=("_" + AWKWARD,) * count,
        lines=dict.fromkeys(sources, AWKWARD),
    )
    leaks = tuple(replace(leak, source=sources[0], signal=AWKWARD) for leak in plain.leaks)
    texts = {"kernel": AWKWARD, "build": AWKWARD, "unreached": (sources[0],)}
    caveats = (leaklab.Caveat(kind=leaklab.CaveatKind.OTHER, text=AWKWARD),)
    return replace(plain, code=code, leaks=leaks, caveats=caveats, **texts)


class Page(HTMLParser):
    """The tags, and the text that a reader sees."""

    def __init__(self, html):
        super().__init__()
        self.tags, self._texts, self._hidden = [], [], False
        self.feed(html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._hidden = tag in ("script", "style")

    def handle_data(self, data):
        self._texts += [] if self._hidden else [data]


def page_of(results, folder):
    return Page(leaklab.report(results, folder / "page.html").report.read_text("utf-8"))
