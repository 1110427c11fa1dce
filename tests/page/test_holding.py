"""A refresh leaves alone what the reader is using."""
import time

import scenes
from harness.support import wait_for

SELECTION = "return `${getSelection()}`"


def select(browser, selector):
    browser.run("getSelection().selectAllChildren(arguments[0])", browser.find(selector))
    return browser.run(SELECTION)


def stop(fake, *allocations):
    fake.put(*(each | {"DesiredStatus": "stop", "ClientStatus": "complete"}
               for each in allocations))


def test_a_row_in_use_stays_when_newer_ones_push_it_off_the_list(fake, watch, browser):
    daemon = watch()
    fake.put(scenes.failed("old", "n1", 5))
    browser.open(daemon)
    wait_for(browser.failures)
    browser.run("document.querySelector('td.name a').focus()")
    selected = select(browser, "#failures .alloc")
    fake.put(*(scenes.failed("new", "n2") for _ in range(60)))
    wait_for(lambda: browser.texts("td.name").count("new"), 50)
    assert browser.run(SELECTION) == selected
    assert browser.run("return document.activeElement.text") == "old"

    browser.run("getSelection().empty(); document.activeElement.blur()")
    wait_for(lambda: set(browser.texts("td.name")), {"new"})


def test_a_card_in_use_keeps_its_command_and_text_and_is_not_folded_away(fake, watch, browser):
    scenes.add_nodes(fake, [f"n{number}" for number in range(30)], rack=str)
    fake.put(*(scenes.running("web", f"n{number}") for number in range(30)))
    daemon = watch()
    first = fake.put(scenes.looping("billing", "n1"))
    browser.open(daemon)
    wait_for(browser.problems)
    card = browser.find(".problem")
    browser.run("document.querySelector('.copy').focus()")
    [command] = browser.texts(".next code")
    selected = select(browser, ".problem time")

    # Another copy becomes the example, and worse problems overtake this one.
    second = fake.put(scenes.looping("billing", "n2"))
    stop(fake, first)
    for node in fake.nodes[-7:]:
        node["Status"] = "down"
    wait_for(lambda: [each["alloc_id"] for each in browser.problems()][7:], [second["ID"]])
    time.sleep(1.1)
    assert card.is_displayed() and command in card.text
    assert browser.run(SELECTION) == selected

    stop(fake, second)
    wait_for(lambda: card.get_attribute("data-gone") is not None)
    assert browser.headline() == "7 problems" and command in card.text
    browser.run("getSelection().empty(); document.activeElement.blur()")
    wait_for(lambda: len(browser.problems()), 7)


def test_selecting_everything_does_not_hold_off_a_warning(fake, watch, browser):
    scenes.calm(fake)
    daemon = watch()
    browser.open(daemon)
    wait_for(browser.headline, "No problems")
    select(browser, "body")
    daemon.stop()
    wait_for(browser.headline, "Cannot tell")


def test_the_list_is_paused_and_paged_to_its_end_and_the_total_is_exact(fake, watch, browser):
    def rows():
        return browser.run("return [...document.querySelectorAll('#failures .alloc')]"
                           ".map(each => each.dataset.alloc)")

    daemon = watch()
    # They fail at the same instant, so no time can mark where a page ends.
    model = scenes.failed("batch", "n1", 1)
    failed = [model | {"ID": f"batch-{number}"} for number in range(120)]
    fake.put(*failed)
    browser.open(daemon, "/?job=batch")
    wait_for(lambda: browser.texts("#failures .legend"), ["120 failures in the last hour"])
    browser.click(".pause")
    seen = rows()
    fake.put(scenes.failed("batch", "n1"))
    wait_for(lambda: browser.texts("#totals")[0].startswith("121 failures"))
    assert rows() == seen
    while browser.texts(".older"):
        browser.click(".older")
        seen += rows()
    assert sorted(seen) == sorted(each["ID"] for each in failed)
    browser.driver.refresh()
    wait_for(rows, seen[100:])
    browser.click(".pause")
    assert browser.texts("#failures .legend") == ["121 failures in the last hour"]

    fake.put(*(model | {"ID": f"more-{number}"} for number in range(10_000)))
    wait_for(lambda: browser.texts("#totals")[0].startswith("10,121 failures"))
    assert browser.texts("#failures .legend")[0].startswith("10,121 failures")
