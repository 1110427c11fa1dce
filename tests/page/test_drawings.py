"""The map, the timeline and the chart."""
import re
import time

import pytest

import scenes
from cloud import DEAD_RACK, Cloud, deploy
from harness.allocations import RESTARTING, STARTED, allocation, exited
from harness.browser import ENTER, RIGHT
from harness.support import wait_for

PHONE, ZOOMED = (375, 667), (640, 360)


def titles(browser, selector):
    return browser.run("return [...document.querySelectorAll(arguments[0])]"
                       ".map(each => each.textContent)", f"{selector} > title")


def box(browser, selector):
    return browser.run("return document.querySelector(arguments[0]).getBoundingClientRect()",
                       selector)


def numbers(texts):
    return [int(text.replace(",", "")) for text in texts]


def test_a_storm_shows_its_dead_rack_as_one_column_on_any_screen(fake, watch, browser):
    cloud = Cloud(fake, node_count=800, job_count=150)
    daemon = watch()
    cloud.kill_rack()
    cloud.crash(100)
    browser.open(daemon)
    wait_for(lambda: f"{DEAD_RACK}\n40 nodes" in browser.texts(".nodes th:has(.mark) a"))
    wait_for(lambda: {"ip-10-0-0-5", f"…1a2b3c4d-{cloud.nodes[4][-5:]}"}
             <= set(browser.texts(".nodes bdi")))
    labels = browser.texts(".nodes bdi")
    assert len(set(labels)) == len(labels) and max(map(len, labels)) <= 20
    assert not browser.run("""return [...document.querySelectorAll("#map tbody tr")].some(row =>
        !row.querySelector(".cell"))""")

    for screen in PHONE, ZOOMED:
        browser.emulate(*screen)
        assert browser.run("return document.documentElement.scrollWidth - innerWidth") <= 0
        frame, head = box(browser, "#map .scroller"), box(browser, "#map thead")
        assert frame["height"] - head["height"] > 8 * box(browser, "#map .cell")["height"]
        assert box(browser, "#map th.job")["width"] < frame["width"] * 0.6


@pytest.mark.parametrize("names, labels", [
    (["n1", "ip-10-0-1-2.ec2.internal", "ip-10-0-1-23.ec2.internal"],
     ["n1", "ip-10-0-1-2", "ip-10-0-1-23"]),
    ([f"prod-worker-{number}-eu-west-1-compute-large" for number in ("07", "17")],
     ["…07-eu-west-1…", "…17-eu-west-1…"]),
    ([f"worker-1.{zone}.example.internal" for zone in ("paris", "tokyo")],
     ["worker-1.paris…", "worker-1.tokyo…"]),
    ([f"aks-nodepool1-12345678-vmss00000{end}" for end in "ab"], ["…vmss00000a", "…vmss00000b"]),
])
def test_long_names_get_labels_that_tell_them_apart(fake, watch, browser, names, labels):
    scenes.add_nodes(fake, names)
    fake.put(*(scenes.running("web", name) for name in names))
    browser.open(watch())
    wait_for(lambda: sorted(browser.texts(".nodes bdi")), sorted(labels))


def test_a_copy_that_never_started_has_no_green_dot(fake, watch, browser):
    scenes.add_nodes(fake, ["n0", "n1"])
    fake.put(scenes.running("web", "n0"), allocation("web", "pending", JobType="service"))
    browser.open(watch())
    wait_for(lambda: browser.texts("#map td .cell"), ["●", "○"])
    assert browser.texts("#map td .live") == ["●"]


def test_the_map_the_chart_and_the_list_count_the_same_over_any_range(fake, watch, browser):
    scenes.calm(fake)
    daemon = watch()
    fake.put(*(scenes.failed(job, node, minutes) for job, node, minutes in [
        ("web", "n1", 0), ("web", "n2", 5), ("api", "n1", 20), ("api", "n3", 40)]))
    recent = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 600))
    for query, count in ("", 4), (f"since={recent}", 2), ("job=api&since=14d", 2), ("node=n3", 1):
        browser.open(daemon, f"/?{query}")
        wait_for(lambda: [
            sum(numbers(browser.texts("#map td .cell:not(.live)"))),
            sum(numbers(browser.texts("#history .reason b"))),
            len(browser.failures())], [count] * 3)


def test_old_restarts_are_in_no_bar_and_the_time_before_the_start_is_unknown(fake, watch, browser):
    began = time.time_ns() - 30 * scenes.MINUTE
    events = [event | {"Time": began + number * 10**9}
              for number, event in enumerate([STARTED, exited(1), RESTARTING] * 200)]
    fake.put(allocation("web", "pending", events, CreateTime=began))
    browser.open(watch())
    [note] = wait_for(lambda: browser.texts("#history .undated"))
    drawn = sum(int(re.search(r"(\d+) failure", title)[1])
                for title in titles(browser, "#history a"))
    assert 1 <= drawn <= 4 and f"No bar holds {200 - drawn} earlier restarts" in note
    unseen, track = box(browser, "#history rect.unseen"), box(browser, "#history .track")
    assert unseen["width"] > 0.9 * track["width"]


def test_a_time_that_was_not_seen_is_not_said_to_be_quiet(fake, watch, browser):
    scenes.calm(fake)
    browser.open(watch(), "/?since=2020-01-01T00:00:00Z&until=2020-01-02T00:00:00Z")
    wait_for(lambda: browser.texts("#history .legend > span"),
             ["Nothing is known of this time.", "not seen"])
    assert browser.texts("#timeline .legend > span")[0] == "Nothing is known of this time."


def test_the_timeline_tells_of_a_problem_its_change_and_a_gap(fake, watch, browser, tmp_path):
    job = "<b>web"
    scenes.calm(fake)
    options = ("--state", tmp_path / "state")
    daemon = watch(*options)
    deploy(fake, job, 11, minutes_ago=30)
    deploy(fake, job, 12, minutes_ago=1)
    broken = fake.put(scenes.looping(job, "n1"))
    browser.open(daemon)
    wait_for(lambda: titles(browser, "#timeline a:has(.span:not(.ended)):has(.change)"))
    deploy(fake, job, 13, Stop=True)
    fake.put(broken | {"DesiredStatus": "stop", "ClientStatus": "complete"})
    wait_for(lambda: titles(browser, "#timeline a:has(.span.ended)"))
    assert browser.texts("#timeline a.subject") == [job]
    assert f"{job}:1.11 to {job}:1.12" in browser.texts("#timeline .caption")[-1]

    # The failures are in the chart's step that is under the beginning of the problem.
    span, step = box(browser, "#timeline .span"), box(browser, "#history .target")
    assert step["left"] - span["width"] <= span["left"] <= step["right"]
    assert box(browser, "#timeline a:has(.span) .change")["left"] < span["left"]

    daemon.stop()
    watch(*options, port=daemon.port)
    wait_for(lambda: len(titles(browser, "#timeline .row:has(.span) .unseen"))
             > len(titles(browser, "#history .unseen")))

    browser.run("document.querySelector('#timeline a.subject').focus()")
    browser.press(RIGHT, ENTER)
    wait_for(lambda: re.search(r"job=%3Cb%3Eweb&since=.*&until=", browser.driver.current_url))


def test_the_timeline_folds_3000_problems_and_says_what_it_left_out(fake, watch, browser):
    scenes.calm(fake)
    daemon = watch()
    fake.put(*(scenes.looping(f"job-{number}", f"n{number % 8}") for number in range(3000)))
    browser.open(daemon)
    wait_for(lambda: any(" of 3,000 jobs" in each for each in browser.texts("#timeline .caption")))
    wait_for(lambda: "Only the newest" in "".join(browser.texts("#timeline .note")))
    assert browser.texts("#timeline a.subject") == ["failing together"]


def test_problems_that_have_no_row_share_one_which_narrows_the_range(fake, watch, browser):
    scenes.calm(fake)
    fake.put(*(scenes.looping(f"job-{number}", f"n{number % 8}", exited(number + 1),
                              CreateTime=time.time_ns() - 30 * number * scenes.MINUTE)
               for number in range(12)))
    browser.open(watch())
    wait_for(lambda: browser.texts("#timeline .subject")[-1:], ["5 others"])
    assert len(browser.texts("#timeline a.subject")) == 7
    browser.click("#timeline [data-key=rest] a:last-child")
    assert re.search(r"\?since=.*&until=", browser.driver.current_url)
