"""The HTML report, in a real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import objects as o
from tests.support.cli import write

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.xdist_group("browser")]
HOSTILE = "</td><script>document.title='ran'</script><img src=x>"
OLD = [o.stateful_set(), o.config_map(note="plain"), o.secret(password="first-password")]
NEW = [
    o.changed(o.stateful_set(), spec__serviceName="other"),
    o.config_map(note=HOSTILE),
    o.secret(password="second-password"),
    o.secret("more", token="third-password"),
    o.deployment(container={**o.reads("creds"), "args": ["--key=third-password"]}),
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
        started = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield started
        started.close()


@pytest.fixture
def opened(cli, browser):
    cli.run("plan", *cli.inputs(OLD, NEW), "--namespace=demo", "--format=html", "--output=a.html")

    def open_page(**settings):
        page = browser.new_context(**settings).new_page()
        page.seen = []
        page.on("request", lambda request: page.seen.append(request.url))
        page.on("console", lambda message: page.seen.append(message.text))
        page.on("pageerror", lambda error: page.seen.append(str(error)))
        page.goto(Path("a.html").resolve().as_uri())
        return page

    return open_page


def test_it_loads_nothing_runs_no_input_and_shows_no_secret(opened):
    page = opened()
    assert page.seen == [page.url] and page.title() != "ran"
    expect(page.locator("td", has_text=HOSTILE)).to_have_count(1)
    assert "-password" not in Path("a.html").read_text()


def test_a_command_is_copied(opened):
    page = opened(permissions=["clipboard-read", "clipboard-write"])
    page.locator(".command button").first.click()
    expect(page.locator(".command button").first).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == page.locator(".command pre").first.text_content() and "kubectl" in copied


def test_an_object_is_chosen_by_keyboard_and_shows_what_it_needs(opened):
    page = opened()
    page.locator('[data-id="apps/Deployment/demo/web"] summary').press("Enter")
    expect(page.get_by_text("It reads Secret demo/creds.")).to_be_visible()
    expect(page.locator(".needed")).to_have_attribute("data-id", "/Secret/demo/creds")


def test_the_diff_is_searched_and_filtered(opened):
    page = opened()
    shown = page.locator(".change:visible")
    page.get_by_label("update").uncheck()
    expect(shown).to_have_count(2)
    page.get_by_label("Search").fill("deployment")
    expect(shown).to_have_count(1)


def test_it_is_readable_without_scripts_and_in_the_dark(opened):
    page = opened(java_script_enabled=False)
    expect(page.get_by_text("will be refused").first).to_be_visible()
    expect(page.locator("button:visible")).to_have_count(0)
    page.locator('[data-id="apps/Deployment/demo/web"] summary').click()
    expect(page.get_by_text("It reads Secret demo/creds.")).to_be_visible()
    expect(opened(color_scheme="dark").locator("body")).to_have_css("color", "rgb(230, 237, 243)")


def test_pr_and_check_have_a_page_too(repo, cli, browser):
    repo.app("shop", OLD)
    repo.branch()
    write("shop/all.yaml", NEW)
    repo.run("--html=pr.html")
    cli.run("check", "--format=html", "--output=check.html")
    for name, verdict in (("pr.html", "blocked"), ("check.html", "safe")):
        page = browser.new_page()
        page.goto(Path(name).resolve().as_uri())
        expect(page.locator(".application > summary")).to_contain_text(f"{verdict} shop")
