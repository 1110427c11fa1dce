"""What the page tells of the past: ranges of time, ended problems and changes."""
import scenes
from cloud import deploy
from harness.allocations import exited
from harness.browser import ENTER
from harness.support import wait_for


def test_after_a_restart_it_tells_of_an_ended_problem_and_its_change(fake, watch, browser,
                                                                     tmp_path):
    state = ("--state", tmp_path / "state")
    scenes.add_nodes(fake, ["n1"])
    daemon = watch(*state)
    deploy(fake, "billing", 11, minutes_ago=30)
    deploy(fake, "billing", 12, minutes_ago=1)
    broken = fake.put(scenes.looping("billing", "n1", exited(7)))
    browser.open(daemon)
    wait_for(lambda: browser.texts("#problems .change"))
    fake.put(broken | {"DesiredStatus": "stop", "ClientStatus": "complete"},
             scenes.running("billing", "n1"))
    wait_for(lambda: browser.texts("#past .ended"))
    fake.collect(broken)
    daemon.stop()

    browser.open(watch(*state))
    assert browser.texts("#totals span")[-1].startswith("3 failures in the last hour")
    assert [each.split(" (")[0] for each in browser.texts("#past .event a")] == [
        "billing was deployed as version 12", "billing was submitted as version 11"]
    browser.click("#timeline a[href*='#problem-']")
    [card] = browser.texts("#past .ended[data-kind=crash_loop]:focus")
    assert broken["ID"][:8] in card and "exit code 7" in card and "1.11 to billing:1.12" in card
    browser.click(".ranges a")
    browser.press("/", "bill", ENTER)
    wait_for(lambda: browser.texts("#past h2"), ["Ended problems and changes in the last 14 days"])


def test_the_total_and_the_list_follow_the_range(fake, watch, browser, tmp_path):
    def told():
        return browser.texts("#totals span")[-1].split(" (")[0], browser.texts("td.name")

    daemon = watch("--state", tmp_path / "state")
    fake.put(scenes.failed("now", "n1"), scenes.failed("night", "n1", 6 * 60),
             scenes.failed("weekend", "n1", 3 * 24 * 60))
    browser.open(daemon)
    wait_for(told, ("1 failure in the last hour", ["now"]))
    browser.click(".ranges [data-key=Day]")
    assert told() == ("2 failures in the last 24 h", ["now", "night"])
    browser.click(".ranges [data-key='Two weeks']")
    assert told() == ("3 failures in the last 14 days", ["now", "night", "weekend"])
    browser.open(daemon, "/?since=8h&until=2h")
    assert told() == ("1 failure from 8 h ago to 2 h ago", ["night"])


def test_a_node_that_was_bad_is_listed_while_it_is_well(fake, watch, browser):
    scenes.calm(fake)
    browser.open(watch())
    fake.nodes[3]["Status"] = "down"
    wait_for(browser.headline, "1 problem")
    assert browser.texts("#records li") == []
    fake.nodes[3]["Status"] = "ready"
    wait_for(lambda: browser.texts("#records a"), ["n3"])
    assert browser.texts("#records span")[0].endswith("now well")
    browser.click("#records a")
    assert browser.texts("#about .record")[0].startswith("1 problem since ")
    assert browser.texts("#past .ended .kind") == ["DOWN"]
