"""The page in headless Chromium. Every test also fails on a console error or a request."""

import json
import math
import os
import re
import runpy
import shutil
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from report_support import alula_json, data_in, report, returns, train, write_run

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # Ubuntu's Chromium is a snap, which cannot see the temporary folder.
    paths = map(shutil.which, ["chromium", "google-chrome", "google-chrome-stable"])
    usable = [path for path in paths if path and not path.startswith("/snap/")]
    if not usable:
        pytest.skip("needs Chromium or Chrome, other than as a snap")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=usable[0])


@pytest.fixture
def visit(browser):
    """Opens a report, with its replay paused."""
    problems, pages = [], []

    def open_page(file, task="", **options):
        page = browser.new_page(**({"reduced_motion": "reduce"} | options))
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        own = (file.as_uri(), "blob:")  # A blob is the page's own memory.
        page.on("request", lambda r: r.url.startswith(own) or problems.append(r.url))
        page.goto(f"{file.as_uri()}#{task}")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def picture(page):
    return page.locator("canvas").evaluate("canvas => canvas.toDataURL()")


def scrub(page, share):
    script = "(e, share) => { e.value = share * e.max; e.dispatchEvent(new Event('input')); }"
    page.get_by_role("slider").evaluate(script, share)


def test_each_task_has_its_curves_and_a_replay_that_advances(visit, every_task):
    page = visit(every_task / "report.html")
    groups = {t["name"]: t["groups"][0] for t in data_in(every_task / "report.html")["tasks"]}
    for name in (task["name"] for task in alula_json("tasks")["tasks"]):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("h1")).to_have_text(name)
        expect(page.locator(".learning .curve")).to_have_attribute(
            "points", re.compile(r"^([\d.]+,[\d.]+ ?){4}$")
        )
        expect(page.locator(".diagnostics .curve")).to_have_count(len(groups[name]["curves"]))
        expect(page.locator("h3", has_text="Other")).to_have_count(0)
        tables = {"quadrotor": 5, "quadrotor-x500": 5, "multirotor": 6, "multirotor-px4": 6}.get(
            name, 0
        )
        expect(page.locator(".robustness figure")).to_have_count(tables)

        start, clock = picture(page), page.locator("output").text_content()
        page.get_by_role("button", name="Play").click()
        expect(page.locator("output")).not_to_have_text(clock)
        scrub(page, 1)
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        assert picture(page) != start
        page.get_by_label("Episode", exact=True).select_option(index=0)
        assert picture(page) == start


def test_the_replay_starts_by_itself_and_pauses(visit, every_task):
    page = visit(every_task / "report.html", "pendulum", reduced_motion="no-preference")
    expect(page.locator("output")).not_to_have_text("0.00 s")
    page.get_by_role("button", name="Pause").click()
    paused = picture(page)
    page.evaluate(
        "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"
    )
    assert picture(page) == paused


def test_a_runs_video_plays(visit, tmp_path, out):
    write_run(tmp_path / "run", returns([1, 2]), task="Pendulum-v1")
    policy = Path(__file__).parents[1] / "samples/v0.1/gymnasium-run/policy.safetensors"
    shutil.copy(policy, tmp_path / "run")
    film = imageio_ffmpeg.write_frames(str(tmp_path / "run/video.mp4"), (48, 32))
    for frame in [None, *[bytes(48 * 32 * 3)] * 8]:
        film.send(frame)
    film.close()
    report(out, tmp_path / "run")
    expect(visit(out).locator("video")).to_have_js_property("videoWidth", 48)


def test_dragging_turns_the_camera(visit, every_task):
    page = visit(every_task / "report.html", "quadrotor")
    canvas = page.locator("canvas")
    canvas.hover()
    before = picture(page)
    canvas.drag_to(canvas, target_position={"x": 50, "y": 50})
    assert picture(page) != before
    canvas.dblclick()
    assert picture(page) == before


def ring_airframe(path, rotors):
    text = (
        "mass = 2\ninertia = [0.02, 0.02, 0.04]\nthrust_curve = [0, 0, 10]\ntorque_ratio = 0.02\n"
    )
    text += "lag_up = 0.03\nlag_down = 0.03\n"
    for index in range(rotors):
        angle = 2 * math.pi * index / rotors
        text += f"[[rotors]]\nposition = [{0.3 * math.cos(angle)}, {0.3 * math.sin(angle)}, 0]\n"
        text += f'direction = "{"cw" if index % 2 else "ccw"}"\n'
    path.write_text(text)
    return path


# The corners of each rotor's disc, which alone is filled at that opacity, as shares of the canvas.
ROTOR_DISCS = """slider => {
  const discs = [], {path} = Pen.prototype;
  Pen.prototype.path = function(points, style) {
    if (style.fill && style.alpha === 0.25) {
      discs.push(points.map(([x, y]) => [x / this.width, y / this.height]));
    }
    path.call(this, points, style);
  };
  slider.dispatchEvent(new Event('input'));
  Pen.prototype.path = path;
  return discs;
}"""


@pytest.mark.parametrize("rotors", [4, 5, 8])
def test_the_camera_keeps_a_multirotor_in_view_on_a_long_way(visit, tmp_path, out, rotors):
    airframe = ring_airframe(tmp_path / "ring.toml", rotors)
    settings = [f"env.airframe={airframe}", "env.max_position_error=1e6", "env.max_body_rate=1000"]
    run = train("multirotor", tmp_path / "run", *settings, "env.episode_seconds=5")
    episodes = report(out, run)["tasks"][0]["groups"][0]["replay"]["episodes"]
    assert [(each["is_cut"], each["steps"]) for each in episodes] == [(False, 500)] * 3

    # The untrained policy goes astray, so the page gets the flight of one that has learnt.
    data = data_in(out)
    channels = data["tasks"][0]["groups"][0]["replay"]["episodes"][0]["channels"]
    path = [[0.16 * i, 2 * math.sin(i / 20), 0.04 * i + 2 * (i > 150)] for i in range(251)]
    channels["reference_position"] = path
    channels["position"] = [[x, y + 0.05, 0.04 * i] for i, (x, y, _) in enumerate(path)]
    before, _, after = re.split(
        r'(?s)(?<=id="data">)(.*?)(?=</script>)', out.read_text(), maxsplit=1
    )
    out.write_text(before + json.dumps(data) + after)

    page = visit(out)
    for share in (0, 0.3, 0.59, 0.61, 0.8, 1):
        scrub(page, share)
        discs = np.array(page.get_by_role("slider").evaluate(ROTOR_DISCS))
        assert len(discs) == rotors
        assert discs.min() > 0
        assert discs.max() < 1
        assert np.ptp(discs, axis=(0, 1)).max() > 0.08


def test_the_theme_follows_the_system_and_the_button_on_a_narrow_screen(visit, every_task):
    narrow = {"width": 360, "height": 700}
    page = visit(every_task / "report.html", "quadrotor", color_scheme="dark", viewport=narrow)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.locator(".learning .curve")).to_have_count(1)
    dark = picture(page)
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    assert picture(page) != dark
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_bands_ticks_read_outs_and_the_choice_of_groups(visit, tmp_path, out):
    for setting in range(10):
        for seed in (-1, 0, 1):
            lines = returns([0, 10 * setting + seed], every=5000)
            folder = tmp_path / f"{setting}/{seed}"
            write_run(folder, lines, seed=seed + 1, settings=f"batch_size = {setting}")
    report(out, tmp_path)
    page = visit(out)
    chart = page.locator(".learning .chart")
    expect(chart.locator(".band")).to_have_count(5)
    expect(page.locator(".replay")).to_have_count(0)
    assert {"0", "20", "100", "10k"} <= set(chart.locator("text").all_text_contents())

    chart.hover(position={"x": chart.bounding_box()["width"] - 20, "y": 50})
    expect(page.locator("#readout")).to_contain_text("at step 10,000")
    best = page.locator("#readout tr").first.locator("td")
    expect(best).to_have_text(["batch_size = 9", "90", "89.2 to 90.8, 3 seeds"])

    page.get_by_role("checkbox", name="batch_size = 0").check()
    expect(chart.locator(".curve")).to_have_count(6)
    page.locator(".learning").get_by_role("button", name="batch_size = 9").click()
    expect(chart.locator(".curve")).to_have_count(5)
    expect(page.locator(".differing td")).to_have_text(["batch_size", "8", "7", "6", "5", "0"])


def test_runs_with_little_or_odd_data_are_drawn(visit, tmp_path, out):
    write_run(tmp_path / "new", [], task="quadrotor", steps=100)
    odd = {"constructor": 0, "__proto__": 1e300, "tiny": -1e-300, "time/seconds": 0}
    write_run(tmp_path / "odd", [{"step": 1, "episode_return": 5, **odd}])
    write_run(tmp_path / "odd-new", [], steps=100)
    report(out, tmp_path)
    page = visit(out, "quadrotor")
    expect(page.locator(".empty")).to_have_text(["No return yet", "No policy to replay yet"])
    page.get_by_role("link", name="mine").click()
    expect(page.locator(".diagnostics circle")).to_have_count(5)
    page.get_by_label("Horizontal axis").select_option("by time")
    expect(page.locator(".learning circle")).to_have_count(1)
    assert not re.search("NaN|undefined|Infinity", page.locator("main").inner_html())


def test_names_and_settings_stay_text(visit, tmp_path, out):
    text = "</script><b id=made>bold</b><!--<script> &amp; \"'\u2028@data@"
    name = "<b id=made><!-- &lt; "
    for index, value in enumerate([text, "plain"]):
        folder = tmp_path / (name + os.fsdecode(b"\xff") + str(index))
        settings = f"[env]\n{json.dumps(text)} = {json.dumps(value)}"
        write_run(folder, [{"step": 1, text: 1}], task=text, settings=settings)
    report(out, tmp_path)
    page = visit(out)
    assert page.locator("h1").text_content() == text
    assert page.locator(".diagnostics figcaption code").text_content() == text
    assert page.locator(".differing td").all_text_contents() == [f"env.{text}", text, "plain"]
    assert page.locator(".runs td").first.text_content() == f"{name}\ufffd0"
    assert page.locator("#made").count() == 0


def test_returns_of_different_rewards_come_with_a_caution(visit, tmp_path, out):
    for task, key in (("rewards", "env.bonus"), ("widths", "batch_size")):
        for value in (1, 2):
            settings = f"{key} = {value}"
            write_run(tmp_path / f"{task}{value}", returns([value]), task=task, settings=settings)
    report(out, tmp_path)
    expect(visit(out, "rewards").locator(".results")).to_contain_text("comparable")
    expect(visit(out, "widths").locator(".results")).not_to_contain_text("comparable")


def test_the_page_of_an_identification_plots_the_fit_and_keeps_names_text(visit, tmp_path):
    flight = runpy.run_path(str(Path(__file__).parents[1] / "flight/simulated_flight.py"))
    flight["write_inputs"](tmp_path)
    log = (tmp_path / "flight.csv").rename(tmp_path / "<img src=x>.csv")
    out = tmp_path / "<!--<script>.toml"
    result = alula_json("identify", log, "--airframe", tmp_path / "bare.toml", "--out", out)
    page = visit(Path(result["page"]))
    expect(page.locator("h1")).to_have_text(str(out))
    expect(page.locator(".log h2")).to_contain_text(log.name)
    for figure in result["figures"]:
        row = page.get_by_role("row").filter(has_text=figure["name"])
        shown = row.get_by_role("cell").last.inner_text().split(", ")
        assert [float(each.split()[0]) for each in shown] == figure["values"]
    plots = data_in(Path(result["page"]))["plots"]
    assert len(plots) >= 4
    expect(page.locator("polyline.curve")).to_have_count(2 * len(plots))
