"""Clicks, keys and the browser's own buttons."""
import urllib.parse

from harness.browser import CONTROL, DOWN, ENTER, RIGHT, TAB
from harness.support import wait_for


def filters(browser):
    return dict(urllib.parse.parse_qsl(urllib.parse.urlsplit(browser.driver.current_url).query))


def column(browser, name):
    return set(browser.texts(f"#failures td.{name}"))


def test_a_click_on_the_map_filters_the_list_and_back_undoes_each_step(storm, browser):
    browser.open(storm)
    browser.click("#map td a[href*='job=web&node=n1#']")
    assert len(browser.failures()) == 2
    assert filters(browser) == {"namespace": "default", "job": "web", "node": "n1"}
    assert (column(browser, "name"), column(browser, "where")) == ({"web"}, {"n1"})

    browser.click(".chip[data-key=node]")
    assert len(browser.failures()) == 14
    assert filters(browser) == {"namespace": "default", "job": "web"}
    browser.driver.back()
    wait_for(lambda: len(browser.failures()), 2)
    browser.driver.back()
    wait_for(lambda: len(browser.failures()), 50)
    assert browser.texts(".chip") == []


def test_a_problem_a_rack_and_a_reason_each_lead_to_their_failures(storm, browser):
    rack = ["n2", "n6", "n10", "n14", "n18", "n22"]
    for link, name, expected in [("#problems [data-kind=bad_node] .evidence", "where", {"n1"}),
                                 ("#problems [data-kind=bad_domain] .evidence", "where", set(rack)),
                                 (".row[data-key=oom] .reason", "why", {"oom"})]:
        browser.open(storm)
        browser.click(link)
        assert column(browser, name) == expected
    assert len(browser.failures()) == 12


def test_a_bad_link_says_why_and_hides_no_problem(storm, browser):
    browser.open(storm, "/?since=yesterday")
    [complaint] = browser.texts("#notices .notice")
    assert storm.get("/api/v1/failures?since=yesterday")[1].strip() in complaint
    assert browser.problems() and browser.failures()
    browser.click(".ranges a")
    assert browser.texts("#notices .notice") == []


def test_the_keyboard_crosses_the_page_in_few_stops_and_moves_within_the_map(storm, browser):
    browser.open(storm)
    browser.run("document.querySelector('#timeline [tabindex=\"0\"]').focus()")
    stops = []
    while "FOOTER" not in stops and len(stops) < 10:
        browser.press(TAB)
        stops.append(browser.run("const part = document.activeElement.closest("
                                 "'section, footer'); return part.id || part.tagName"))
    assert stops == ["history", "map", *["failures"] * 3, "FOOTER"]

    browser.run("document.querySelector(\"th.job a[href$='job=web']\").focus()")
    browser.press(RIGHT)
    assert "job=web&" in browser.driver.switch_to.active_element.get_attribute("href")
    browser.run("document.querySelector(\".nodes a[href$='node=n1']\").focus()")
    browser.press(DOWN, ENTER)
    wait_for(lambda: column(browser, "where"), {"n1"})
    assert len(column(browser, "name")) == 1
    assert browser.run("return document.activeElement.id") == "failures"


def test_a_command_is_reached_and_copied_by_keyboard_without_the_clipboard_api(storm, browser):
    browser.open(storm, "/?namespace=default&job=billing")
    browser.run("delete Navigator.prototype.clipboard;"
                "document.querySelector('[data-kind=crash_loop] .host a').focus()")
    [command] = browser.texts("[data-kind=crash_loop] .next code")
    assert "-namespace" in command and "default" in command
    browser.press(TAB, ENTER)
    assert browser.texts(".copy:focus") == ["Copied"]
    browser.press("/", CONTROL + "v")
    assert browser.find("#query").get_property("value") == command


def test_a_drain_does_not_look_like_a_read(storm, browser):
    browser.open(storm, "/?node=n1")
    [remedy] = browser.texts("[data-kind=bad_node] .remedy")
    assert remedy.startswith("Changes the cluster") and "drain" in remedy
    assert not any("drain" in each for each in browser.texts(".next"))
    assert len({browser.find(kind).value_of_css_property("background-color")
                for kind in (".next", ".remedy")}) == 2


def test_the_search_leads_to_a_well_node_and_to_a_job_by_keyboard(storm, browser):
    browser.open(storm, "/?since=24h")
    browser.press("/", "spa", ENTER)
    wait_for(lambda: browser.texts("#subject"), ["Node spare"])
    assert filters(browser) == {"node": "spare", "since": "24h"}

    browser.press("/", "illi")
    wait_for(lambda: sorted(browser.texts("#found a")), ["billing", "staging/billing"])
    second = browser.texts("#found a")[1]
    browser.press(DOWN, DOWN, ENTER)
    wait_for(lambda: browser.texts("#subject"), [f"Job {second}"])
    assert browser.texts("#found li") == []


def test_reload_and_back_keep_the_place_and_what_was_unfolded(storm, browser):
    probe = """return {
        top: Math.round(document.querySelector("#map").getBoundingClientRect().top),
        hidden: document.querySelectorAll("[data-kind=shared_cause] [hidden]").length}"""
    browser.emulate(700, 600)
    browser.open(storm)
    assert browser.run(probe)["hidden"] > 0
    browser.click("[data-kind=shared_cause] .fold")
    link = "th.job a[href$='job=web']"
    browser.run("arguments[0].scrollIntoView({block: 'center'})", browser.find(link))
    before = browser.run(probe)
    assert before["hidden"] == 0 and browser.run("return scrollY") > 600

    browser.click(link)
    assert browser.run("return scrollY") == 0
    browser.driver.back()
    wait_for(lambda: browser.run(probe), before)
    assert browser.run("return document.activeElement.href").endswith("job=web")

    browser.run("scrollBy(0, 150)")
    wait_for(lambda: browser.run("return history.state.scrollY === scrollY"))
    browser.driver.refresh()
    browser.settle()
    wait_for(lambda: browser.run(probe), before | {"top": before["top"] - 150})
