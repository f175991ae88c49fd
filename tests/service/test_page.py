import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright
from service_support import HOSTILE, graded, items, serving

import driftline as dl
from driftline.service.page.document import write_report

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PATIENCE = 90_000

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if (path := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def opened(browser, url, **settings):
    """The page must raise no error, run no text of its users', and ask nowhere else."""
    page, faults = browser.new_page(**settings), []
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda asked: asked.url.startswith(url) or faults.append(asked.url))
    page.goto(url)
    try:
        yield page
        assert page.evaluate("window.ran") is None
        assert page.locator("img").count() == 0
    finally:
        page.close()
        assert faults == []


def hourly(batch):
    for item in batch:
        hours = timedelta(hours=int(re.search(r"\d+$", item["id"])[0]))
        item["row"]["when"] = str(datetime(2025, 1, 1) + hours)
    return batch


def report(state, out, *options):
    command = [sys.executable, "-m", "driftline", "report", state, "--out", out, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


@pytest.mark.browser
def test_the_page_fills_by_itself_and_settles_labels_by_keyboard(browser, tmp_path):
    (secret := tmp_path / "token").write_text("open-sesame")
    options = "--target", "y", "--time", "when", "--token-file", str(secret)
    login = {"username": "", "password": "open-sesame"}
    with (
        serving(tmp_path / "s.state", *options) as server,
        opened(browser, server.url, http_credentials=login, timezone_id="Asia/Tokyo") as page,
    ):
        server.client.auth = tuple(login.values())
        expect(page.locator("#empty")).to_contain_text(f"curl {server.url}/predict")
        batch = hourly(items(400))
        for number in (250, 300, 350):
            batch[number]["row"]["y"] *= 10
        server.post("/predict", batch)
        expect(page.locator("#verdict")).to_contain_text("smaller than")
        expect(page.locator("#held-rows li")).to_have_count(3)
        expect(page.locator("#effects li").first).to_contain_text("a")

        learned = server.health()["learned"]
        page.get_by_label("True value of r350").fill("50.5")
        page.keyboard.press("Enter")
        expect(page.locator("#held-result")).to_contain_text("corrected")
        page.get_by_label("Retract r300").press("Enter")
        expect(page.locator("#held-result")).to_contain_text("retracted")
        page.get_by_label("Accept r250").press("Enter")
        expect(page.locator("#held-rows li")).to_have_count(0)
        assert server.health()["learned"] > learned

        expect(page.locator("#tiles")).to_contain_text("of 398 labels")
        page.get_by_role("button", name="Day").press("Enter")
        expect(page.locator("#tiles")).to_contain_text("of 25 labels")
        page.get_by_label("Zoom in").press("Enter")
        expect(page.locator("#tiles")).to_contain_text("of 13 labels")
        box = page.locator("#predictions").bounding_box()
        page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + 100, steps=3)
        page.mouse.up()
        expect(page.locator("#tiles")).to_contain_text(re.compile("of [456] labels"))


@pytest.mark.browser
def test_a_fleet_on_a_phone_and_as_a_report(browser, tmp_path):
    state, phone = tmp_path / "s.state", {"width": 360, "height": 740}
    with serving(state, "--target", "y", "--by", "site") as server:
        server.post("/predict", items(300, site="north"))
        hard = items(150, prefix=HOSTILE, site=HOSTILE)
        for number, item in enumerate(hard):
            item["row"] |= {"y": 1e4 if number == 149 else float(number), HOSTILE: number % 3}
        server.post("/predict", hard)
        with opened(browser, server.url, viewport=phone, color_scheme="dark") as page:
            expect(page.locator("#fleet-rows tr").first).to_contain_text("</script><img")
            expect(page.locator("#held-rows")).to_contain_text("</script><img")
            assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
            page.get_by_label("Find a series").fill("NOR")
            expect(page.locator("#fleet-rows tr")).to_have_count(1)
            page.get_by_role("button", name="north").press("Enter")
            expect(page.locator("#series-name")).to_have_text("north")
        server.stop()
    out = tmp_path / "report.html"
    assert report(state, out).returncode == 0
    with opened(browser, out.as_uri(), offline=True) as page:
        expect(page.locator("#held-rows")).to_contain_text("10,000")
        expect(page.locator("#predictions .trace").first).to_be_attached()
        assert page.locator("#held button").count() == 0
        page.get_by_role("button", name="north").click()
        expect(page.locator("#tiles")).to_contain_text("of 299 labels")


@pytest.mark.parametrize("by", [None, "site"])
def test_a_report_beside_an_open_stream_has_its_unsaved_rows(tmp_path, by):
    state, out = tmp_path / "s.state", tmp_path / "report.html"
    with dl.Stream(["y", "grade"], by=by, state=state) as stream:
        for item in graded(items(30, site="north")):
            stream.predict(item["row"], item["id"])
        write_report(state, out, [])
    view = json.loads(
        re.search(r'type="application/json">(.*?)</script>', out.read_text("utf-8"))[1]
    )
    assert (view["counts"]["rows"], view["counts"]["learned"]) == (30, 60)
    (series,) = view["others"][0].get("drawn") or [view["others"][0]["series"]]
    assert len(series["rows"]["set"]) == 30


def test_a_report_holds_the_states_figures_and_leaves_it_alone(tmp_path):
    with dl.Stream(HOSTILE, state=(state := tmp_path / "s.state")) as stream:
        for item in items(200):
            stream.predict({"a": item["row"]["a"], HOSTILE: item["row"]["y"]})
        summary = stream.summary()
    before = state.read_bytes()
    out = tmp_path / "report.html"
    assert report(state, out).returncode == 0
    html = out.read_text(encoding="utf-8")
    view = json.loads(re.search(r'type="application/json">(.*?)</script>', html)[1])
    assert (view["target"], view["totals"]["rmse"]) == (HOSTILE, summary["rmse"])
    assert len(view["series"]["rows"]["x"]) == 200
    assert "would overwrite" in report(state, state).stderr
    assert "No such file" in report(tmp_path / "none.state", out).stderr
    assert state.read_bytes() == before


@pytest.mark.browser
def test_classes_have_the_scores_of_the_summary_on_a_phone(browser, tmp_path):
    batch, phone = graded(items(300, labelled=False)), {"width": 360, "height": 740}
    for number, item in enumerate(batch):
        item["row"]["w"] = number % 3
    with dl.Stream("grade", weight="w") as stream:
        stream.predict_many([item["row"] for item in batch])
        scores = stream.summary()
    options = "--target", "grade", "--kind", "class", "--weight", "w"
    with (
        serving(tmp_path / "s.state", *options) as server,
        opened(browser, server.url, viewport=phone) as page,
    ):
        expect(page.locator("#empty")).to_contain_text('"value":"good"')
        server.post("/predict", batch)
        expect(page.locator("#verdict")).to_contain_text(re.compile("log loss is .* smaller than"))
        _, right, loss, covered, _ = page.locator("#tiles .card").all_inner_texts()
        assert f"{scores['accuracy']:.0%}" in right
        assert f"gets {scores['baseline']['accuracy']:.0%}" in right
        assert f"{scores['log_loss']:.3g}" in loss
        assert f"is {scores['shares']['log_loss']:.3g}" in loss
        assert f"{scores['coverage']:.0%}\n\nof {scores['scored']} labels" in covered
        assert set(page.locator("#lanes li").all_text_contents()) == {"low", "fair", HOSTILE}
        assert page.locator("#class-rows td").all_text_contents() == [
            cell
            for name, own in scores["classes"].items()
            for cell in (name, *(f"{share:.0%}" for share in own.values()))
        ]
        expect(page.locator("#held")).to_be_hidden()
        assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]


@pytest.mark.browser
def test_each_of_a_fleets_targets_has_its_page_and_is_in_the_report(browser, tmp_path):
    state, options = tmp_path / "s.state", ("--target", "grade", "--target", "y", "--by", "site")
    batch = graded(items(200, site="north")) + graded(items(60, prefix="s", site="south"))
    batch[190]["row"]["y"] *= 10
    for number, item in enumerate(batch[200:]):
        item["row"]["grade"] = f"random {number * number % 23}"
    with serving(state, *options) as server:
        server.post("/predict", batch)
        with opened(browser, server.url) as page:
            expect(page.locator("#fleet-rows tr").first).to_contain_text("south")
            expect(page.locator("#lanes li").last).to_have_text("(5 others)")
            page.get_by_role("button", name="north").press("Enter")
            page.get_by_role("button", name="y", exact=True).press("Enter")
            expect(page.locator("#tiles")).to_contain_text("RMSE")
            page.reload()
            page.get_by_label("Retract r190").press("Enter")
            expect(page.locator("#held-result")).to_contain_text("was retracted")
        assert server.health()["learned"] == 2 * 260 - 1
        server.stop()
    out = tmp_path / "report.html"
    assert report(state, out).returncode == 0
    with opened(browser, out.as_uri(), offline=True) as page:
        page.get_by_role("button", name="north").click()
        expect(page.locator("#tiles")).to_contain_text("of 199 labels")
        page.get_by_role("button", name="y", exact=True).click()
        expect(page.locator("#tiles")).to_contain_text("of 198 labels")
