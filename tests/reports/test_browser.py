"""The page in headless Chromium."""

import io
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from matplotlib import image
from playwright.sync_api import expect, sync_playwright

import leaklab
from support.reports import AWKWARD, awkward_check, comparison, on_the_buses, stored

# The frame of a plot within its panel.
LEFT, RIGHT = 56, 12


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("LEAKLAB_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"]
    found = [path for name in names if name and (path := shutil.which(name))]
    assert found, "These tests need Chromium. `make browser` installs it."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found[0])


@contextmanager
def opened(browser, results, folder, style=None, **device):
    """Fails on any warning, dialogue or request but that for the file."""
    address = leaklab.report(results, folder / "page.html", **style or {}).report.as_uri()
    problems = []
    page = browser.new_page(offline=True, **device)
    page.set_default_timeout(120_000)
    page.on("console", lambda event: problems.append(event.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("dialog", lambda event: (problems.append(event.message), event.dismiss()))
    page.on("request", lambda event: event.url == address or problems.append(event.url))
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    yield page
    page.close()
    assert problems == []


def view(page, chart="t"):
    return [float(end) for end in page.get_attribute(f"#chart-{chart}", "data-view").split()]


def point(page, sample, chart="t", down=70):
    """Where a sample lies on the screen, in the first panel."""
    panel = page.locator(f"#chart-{chart} .panel").first
    panel.evaluate("panel => panel.scrollIntoView()")
    box, (start, end) = panel.bounding_box(), view(page, chart)
    across = (sample - start) / (end - start) * (box["width"] - LEFT - RIGHT)
    return box["x"] + LEFT + across, box["y"] + down


@contextmanager
def changing_the_view(page):
    before = page.get_attribute("#chart-t", "data-view")
    yield
    expect(page.locator("#chart-t")).not_to_have_attribute("data-view", before)


def drag(page, first, last, tries=3):
    """On a busy machine the move can come so late that the page takes it for a long press."""
    before = page.get_attribute("#chart-t", "data-view")
    start, end = point(page, first), point(page, last)
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()
    try:
        expect(page.locator("#chart-t")).not_to_have_attribute("data-view", before, timeout=20_000)
    except AssertionError:
        if tries == 1:
            raise
        drag(page, first, last, tries - 1)


def test_zoom_pan_and_click(browser, tmp_path):
    result = comparison()
    builds = {name: replace(result.builds[name], mean=None) for name in ("plain", "flush")}
    leak = result.builds["plain"].leaks[0]
    with opened(browser, replace(result, builds=builds, controls={}), tmp_path) as page:
        whole = view(page)
        drag(page, 4, 24)
        assert view(page) == pytest.approx([4, 24], abs=0.3)
        page.click("#chart-t [data-tool=drag]")
        drag(page, 14, 11)
        assert view(page) == pytest.approx([7, 27], abs=1)
        expect(page.locator("#inspector")).to_be_hidden()
        with changing_the_view(page):
            page.click("#chart-t [data-tool=reset]")
        assert view(page) == whole

        page.mouse.click(*point(page, leak.cycle))
        expect(page.locator("#inspector h3")).to_contain_text(f"plain, cycle {leak.cycle}:")
        expect(page.locator("#inspector .source .here")).to_contain_text(leak.source_text)
        expect(page.locator("#inspector .disassembly .here")).to_contain_text(leak.instruction)
        expect(page.locator("#inspector .cause")).to_contain_text(leak.signal)
        page.locator(".listing td:nth-child(2) button").first.click()
        expect(page.locator("#inspector h3")).to_contain_text("flush")
        expect(page.locator("#inspector .cause")).to_contain_text("under the threshold")


def test_every_other_plot_on_a_phone_with_awkward_names(browser, tmp_path):
    phone = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
    t = np.zeros(1_000_000)
    t[654_321] = 40
    check, (test, attack, snr) = awkward_check(), stored()
    summary = {"order-1": test.statistics["order-1"]}
    long = replace(test, t=t, source=AWKWARD, statistics=summary, mean=None)
    with opened(browser, [long, check, attack, snr], tmp_path, **phone) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.touchscreen.tap(*point(page, 654_321))
        expect(page.locator("#inspector h3")).to_contain_text("sample 654,321: t = 40.00")
        page.keyboard.press("Escape")
        page.locator(".leaks button").first.tap()
        assert AWKWARD in page.locator("#inspector .source .here").text_content()
        assert page.locator("img").count() == 0


def test_each_leak_opens_at_its_own_instruction_and_leads_to_the_listing(browser, tmp_path):
    result = replace(on_the_buses(), mean=None, history=())
    code, leak = result.code, result.leaks[0]
    assert any(code.pcs[code.steps[leak.cycle]] != leak.pc for leak in result.leaks)
    with opened(browser, result, tmp_path) as page:
        shown = page.locator(".leaks button").evaluate_all("""rows => rows.map((row) => {
            row.click();
            return [...document.querySelectorAll("#inspector .here")].map((at) => at.textContent);
        })""")
        for (line, instruction), own in zip(shown, result.leaks, strict=True):
            assert line.split() == [own.source.rpartition(":")[2], *own.source_text.split()]
            assert instruction == f"{own.pc:x}  {own.instruction}"

        page.keyboard.press("Escape")
        page.locator(".leaks button").first.press("Enter")
        expect(page.locator("#inspector")).to_be_focused()
        page.keyboard.press("Escape")
        expect(page.locator(".leaks button").first).to_be_focused()

        page.keyboard.press("Enter")
        page.locator(".file").evaluate("file => file.open = false")
        page.get_by_text("Show in the listing").press("Enter")
        row = page.locator(".listing tr:focus")
        expect(row).to_contain_text(leak.source_text)
        assert 0 < row.bounding_box()["y"] < page.locator("#inspector").bounding_box()["y"]


def lightness(page, selector):
    picture = image.imread(io.BytesIO(page.locator(selector).first.screenshot()))
    return np.median(picture[..., :3])


def test_stored_traces_by_keyboard_and_pair_by_pair_in_both_themes(browser, tmp_path):
    result = replace(stored()[0], mean=None, history=())
    values = result.pairs.values[:, :100].copy()
    values[0, 70], values[7, 70], values[3, 20] = 1.25, 0.75, 9
    result = replace(result, pairs=replace(result.pairs, values=values))
    with opened(browser, result, tmp_path, {"sample_rate": 1e6}) as page:
        heading, cause = page.locator("#inspector h3"), page.locator("#inspector .cause")
        page.locator("#chart-t .panel").press("Enter")
        expect(heading).to_contain_text("sample 100: t is infinite")
        expect(page.locator("#inspector")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(heading).to_contain_text(f"sample 70: t = {result.t[70]:.2f}")
        page.locator("#chart-pairs .panel").press("Enter")
        expect(heading).to_contain_text("samples 16 and 20: |t| = 9.00")
        expect(cause).to_contain_text("over the threshold")

        # Sample 70 leaks at first order, and none of its pairs does.
        page.mouse.click(*point(page, 70, "pairs", down=20))
        expect(heading).to_contain_text("samples 62 and 70: |t| = 0.75")
        expect(cause).to_contain_text("under the threshold")
        page.mouse.click(*point(page, 2, "pairs", down=20))
        expect(cause).to_contain_text("no pair")
        page.mouse.click(*point(page, 70, "statistics"))
        expect(heading).to_contain_text(f"order-1 t = {result.t_by_statistic[0, 70]:.2f}")

        page.keyboard.press("Escape")
        for scheme, expected in (("light", 1), ("dark", 0.08)):
            page.emulate_media(color_scheme=scheme)
            for part in (".headline", "#chart-t .panel"):
                assert lightness(page, part) == pytest.approx(expected, abs=0.02)


def test_a_leak_without_a_listing_shows_its_line(browser, tmp_path):
    """As in stand-alone RTL."""
    result = replace(on_the_buses(), code=None, mean=None, history=())
    with opened(browser, result, tmp_path) as page:
        page.locator("table.leaks button").first.click()
        assert page.text_content("#inspector .source .here") == result.leaks[0].source_text
