"""The HTML report, in a real Chromium."""

import shutil
from pathlib import Path

import pytest
import yaml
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


@pytest.fixture
def fleet(repo, browser):
    """A page of three Applications: `shop` is blocked, `mail` needs review, and `wiki` is safe."""
    repo.app("shop", [o.stateful_set()])
    repo.app("mail", [o.deployment("mail", {"image": "mail:1.0.0"})])
    repo.app("wiki", [o.config_map("wiki", motto="plain")])
    repo.branch()
    write("shop/all.yaml", [o.changed(o.stateful_set(), spec__serviceName="other")])
    write("mail/all.yaml", [o.deployment("mail", {"image": "mail:2.0.0"})])
    write("wiki/all.yaml", [o.config_map("wiki", motto="marmalade")])
    repo.run("--html=pr.html")
    page = browser.new_page()
    page.goto(Path("pr.html").resolve().as_uri())
    return page


def listed(page):
    return page.locator("#applications tbody tr:visible td:first-child")


def test_the_table_is_sorted_and_filtered_and_back_undoes_each(fleet):
    expect(fleet.locator("h1 + p")).to_contain_text("shop")
    expect(listed(fleet)).to_have_text(["shop", "mail", "wiki"])
    expect(fleet.locator("#applications tbody tr").first).to_contain_text("will be refused")
    fleet.get_by_role("button", name="Application").click()
    fleet.get_by_label("safe").uncheck()
    expect(listed(fleet)).to_have_text(["mail", "shop"])
    fleet.reload()
    expect(listed(fleet)).to_have_text(["mail", "shop"])
    fleet.go_back()
    expect(listed(fleet)).to_have_text(["mail", "shop", "wiki"])
    fleet.go_back()
    expect(listed(fleet)).to_have_text(["shop", "mail", "wiki"])


def test_search_finds_what_is_folded(fleet):
    value = fleet.locator("td", has_text="marmalade")
    expect(value).to_be_hidden()
    fleet.get_by_label("Search").press_sequentially("Marmal")
    expect(value).to_be_visible()
    expect(listed(fleet)).to_have_text(["wiki"])
    expect(fleet.locator("h2:visible")).to_have_text(["Changes"])
    assert fleet.url.endswith("#?q=Marmal")
    fleet.go_back()
    expect(listed(fleet)).to_have_count(3)


def test_every_link_leads_to_one_thing_and_unfolds_it(fleet, browser):
    ids = fleet.eval_on_selector_all("[id]", "all => all.map(one => one.id)")
    links = fleet.eval_on_selector_all("a", "all => all.map(one => one.hash.slice(1))")
    assert len(ids) == len(set(ids)) and set(links) <= set(ids)
    assert {"wiki", "shop/finding/1", "wiki/ConfigMap/demo/wiki"} <= set(links)
    other = browser.new_page()
    other.goto(f"{fleet.url}#wiki/ConfigMap/demo/wiki")
    expect(other.locator("td", has_text="marmalade")).to_be_in_viewport()


def test_a_created_or_deleted_object_is_shown_whole(cli, browser):
    gone, come = o.service("gone"), o.deployment("come", {"args": ["a", "1"]})
    cli.run("plan", *cli.inputs([gone], [come]), "--format=html", "--output=a.html")
    page = browser.new_page()
    page.goto(Path("a.html").resolve().as_uri())
    for side, whole in ((".old", gone), (".new", come)):
        shown = yaml.safe_load(page.locator(f"pre{side}").text_content())
        assert shown["spec"] == whole["spec"] and shown["kind"] == whole["kind"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (1, "1"),
        (True, "true"),
        ("a", "a "),
        ("a b", "a\tb"),
        ("a\nb\n", "a\r\nb\r\n"),
        ("a\nb\n", "a\nb"),
    ],
)
def test_a_change_of_type_or_of_white_space_can_be_seen(cli, browser, old, new):
    sides = cli.inputs([o.widget(text=old)], [o.widget(text=new)])
    cli.run("plan", *sides, "--format=html", "--output=a.html")
    page = browser.new_page()
    page.goto(Path("a.html").resolve().as_uri())
    was, now = (page.locator(".change td").nth(n).inner_text().split() for n in (0, 1))
    assert was != now


def test_a_link_keeps_the_search(fleet):
    fleet.get_by_label("Search").fill("marmalade")
    listed(fleet).get_by_role("link").click()
    assert fleet.url.endswith("#?q=marmalade&at=wiki")
    fleet.reload()
    expect(listed(fleet)).to_have_text(["wiki"])
    fleet.go_back()
    assert fleet.url.endswith("#?q=marmalade")


def test_the_page_opens_with_every_reason_and_what_to_do_next(fleet):
    expect(fleet.locator("h1 + p")).to_contain_text("Also, mail has a warning.")
    expect(fleet.locator("h1 + p + .next")).to_contain_text("For shop: step")


def test_search_takes_words_in_any_order(fleet):
    fleet.get_by_label("Search").fill("marmalade motto")
    expect(listed(fleet)).to_have_text(["wiki"])
