"""The page in headless Firefox, in the dark theme. Playwright cannot drive Debian's build."""

import gc
import io
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import image

import leaklab
from support.reports import on_the_buses, stored

# The driver imports telnetlib, and leaves its sockets to the garbage collector.
pytestmark = [
    pytest.mark.long,
    pytest.mark.filterwarnings("ignore:'telnetlib'", "ignore:unclosed:ResourceWarning"),
]

ENTER, ESCAPE = "\ue007", "\ue00c"  # as WebDriver spells them
# The frame of a plot within its panel.
LEFT, RIGHT = 56, 12
DARK = {"layout.css.prefers-color-scheme.content-override": 0}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def open(self, result, folder, **style):
        self.driver.navigate(leaklab.report(result, folder / "page.html", **style).report.as_uri())
        self.find("body[data-ready]")
        self.run("""window.problems = [];
            addEventListener("error", (event) => problems.push(event.message));""")

    def find(self, selector):
        """Waits for it."""
        return self.driver.find_element("css selector", selector)

    def run(self, script):
        return self.driver.execute_script(script, sandbox=None)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def press(self, key):
        self.driver.actions.sequence("key", "keyboard").send_keys(key).perform()

    def view(self, chart):
        return [float(end) for end in self.find(chart).get_attribute("data-view").split()]

    def drag(self, chart, *samples, down=70):
        """With one sample, it is a click."""
        box = self.run(f"""const panel = document.querySelector("{chart} .panel");
            panel.scrollIntoView();
            return panel.getBoundingClientRect().toJSON();""")
        (start, end), width = self.view(chart), box["width"] - LEFT - RIGHT
        first, *others = (
            (round(box["x"] + LEFT + width * (at - start) / (end - start)), round(box["y"] + down))
            for at in samples
        )
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*first).pointer_down()
        for place in others:
            mouse.pointer_move(*place)
        mouse.pointer_up().perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    names = [os.environ.get("LEAKLAB_FIREFOX"), "firefox-esr", "firefox"]
    found = [path for name in names if name and (path := shutil.which(name))]
    assert found, "These tests need Firefox and its driver. `make long` installs them."
    from marionette_driver.marionette import Marionette

    log = str(tmp_path_factory.mktemp("firefox") / "log")
    program = os.path.realpath(found[0])
    driver = Marionette(bin=program, port=0, headless=True, prefs=DARK, gecko_log=log)
    try:
        driver.start_session()
        driver.timeout.implicit = 120
        driver.set_window_rect(width=1200, height=900)
        yield Firefox(driver)
    finally:
        driver.cleanup()
        gc.collect()


def test_from_a_peak_to_the_listing(firefox, tmp_path):
    result = on_the_buses()
    leak = result.leaks[0]
    firefox.open(result, tmp_path)
    assert "leak" in firefox.text(".models td.leak")
    whole = firefox.find("#chart-t").get_attribute("data-view")
    firefox.drag("#chart-t", leak.cycle - 8, leak.cycle, leak.cycle + 8)
    firefox.find(f"#chart-t:not([data-view='{whole}'])")
    assert firefox.view("#chart-t") == pytest.approx([leak.cycle - 8, leak.cycle + 8], abs=0.5)

    firefox.drag("#chart-t", leak.cycle)
    assert f"cycle {leak.cycle}:" in firefox.text("#inspector h3")
    assert leak.instruction in firefox.text("#inspector:focus .disassembly .here")
    firefox.find("#inspector .source .link").click()
    assert leak.source_text in firefox.text(".listing tr:focus")
    assert firefox.run("return problems") == []


def test_stored_traces_by_keyboard_and_pair_by_pair(firefox, tmp_path):
    result = stored()[0]
    values = result.pairs.values[:, :100].copy()
    values[7, 70] = 0.75
    result = replace(result, pairs=replace(result.pairs, values=values))
    firefox.open(result, tmp_path, sample_rate=1e6)
    firefox.run("document.querySelector('#chart-t .panel').focus()")
    firefox.press(ENTER)
    assert "sample 100: t is infinite" in firefox.text("#inspector:focus h3")
    firefox.press(ESCAPE)
    panel = firefox.find("#chart-t .panel:focus")

    picture = image.imread(io.BytesIO(firefox.driver.screenshot(panel, format="binary")))
    assert np.median(picture[..., :3]) == pytest.approx(0.08, abs=0.02)
    assert (picture[..., 0] - picture[..., 2] > 0.3).sum() > 1000, "the trace, still orange"

    firefox.drag("#chart-pairs", 70, down=20)
    assert "samples 62 and 70: |t| = 0.75" in firefox.text("#inspector h3")
    assert firefox.run("return problems") == []
