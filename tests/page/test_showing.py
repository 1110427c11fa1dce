"""What the page says about a cluster, and about how far it can be trusted."""
import json
import re
import signal
import time

import pytest

import scenes
from harness.allocations import allocation, exited
from harness.fake_http import FakeServer
from harness.receivers import Collector
from harness.support import ROOT, free_port, wait_for

HOSTILE = "<img src=x onerror=alert(1)>\"'&job=#\u202egnp\x1b[2J"
SHOWN = "<img src=x onerror=alert(1)>\"'&job=#\\u202egnp\\u001b[2J"


def notices(browser):
    return " ".join(browser.texts("#notices")).lower()


def overflow(browser):
    return browser.run("const root = document.documentElement;"
                       "return root.scrollWidth - root.clientWidth")


def test_every_file_is_served_as_written_and_none_is_in_the_list_of_routes(watch):
    daemon = watch()
    for file in (ROOT / "src/view/page").iterdir():
        path = "/" if file.name == "index.html" else f"/page/{file.name}"
        assert daemon.get(path) == (200, file.read_text()), path
    status, text = daemon.get("/page/nothing.js")
    assert status == 404 and "/healthz" in text and "/page/" not in text


def test_a_calm_cluster_gets_a_problem_and_loses_it_without_a_reload(fake, watch, browser):
    scenes.calm(fake)
    browser.open(watch())
    wait_for(browser.headline, "No problems")
    *counts, failures = browser.texts("#totals span")
    assert counts == ["3 jobs", "8 nodes", "24 live allocations"]
    assert failures.startswith("0 failures in the last hour (some may be missing before ")
    assert notices(browser) == "" and browser.failures() == []

    broken = fake.put(scenes.looping("billing", "n3", exited(7)))
    [problem] = wait_for(browser.problems)
    assert (problem["kind"], problem["alloc_id"]) == ("crash_loop", broken["ID"])
    assert problem["link"] == f"{fake.url}/ui/allocations/{broken['ID']}"
    assert "billing" in problem["summary"] and "nomad alloc logs" in problem["text"]
    assert browser.driver.title == "1 problem · tasktally"
    assert "restarted, exit code 7" in browser.failures()[0]

    fake.put(broken | {"DesiredStatus": "stop", "ClientStatus": "complete"})
    wait_for(browser.headline, "No problems")
    assert browser.problems() == []


def test_a_bad_rack_and_node_are_marked_columns_and_a_bad_job_is_a_marked_row(stormy, browser):
    assert browser.texts(".nodes th:has(.mark) bdi") == ["rack r2", "n1"]
    assert "billing" in browser.texts("th.job:has(.mark) bdi")
    failing = browser.run("""
        const names = [...document.querySelectorAll(".nodes bdi")].map(each => each.textContent);
        return Object.fromEntries([...document.querySelectorAll("#map tbody tr")].map(row => [
            row.querySelector("bdi").textContent,
            names.filter((_, column) => /\\d/.test(row.cells[column + 1].textContent))]))""")
    assert failing["web"] == ["rack r2", "n1"]
    assert len(failing["billing"]) == 19
    served = json.loads(stormy.get("/api/v1/status")[1])
    assert [each["kind"] for each in browser.problems()] == [
        each["kind"] for each in served["problems"] if not each.get("shared")]


def test_jobs_are_listed_under_their_shared_cause(fake, watch, browser):
    jobs = [f"client-{number}" for number in range(7)]
    trouble = scenes.dead_dependency(fake, [*jobs, HOSTILE])
    daemon = watch()
    fake.put(*trouble, scenes.looping("greedy", "n1", exited(137, 9, oom=True)))
    browser.open(daemon)
    wait_for(lambda: [each["kind"] for each in browser.problems()], ["shared_cause", "crash_loop"])
    wait_for(lambda: browser.texts("#problems .fold"), ["Show 2 more"])
    browser.click("#problems .fold")
    assert sorted(browser.texts("[data-kind=shared_cause] .member a")) == [SHOWN, *jobs]
    assert browser.headline() == "2 problems"

    browser.click(".member a[href$=client-6]")
    [chosen] = browser.texts("[data-kind=shared_cause] .problem")
    assert "client-6" in chosen and "nomad alloc logs" in chosen
    browser.emulate(360, 700)
    assert overflow(browser) == 0


@pytest.mark.parametrize("serves_messages", [True, False])
def test_hostile_names_stay_text(fake, watch, browser, serves_messages):
    scenes.add_nodes(fake, [HOSTILE], rack=lambda _: HOSTILE)
    daemon = watch(*["--serve-messages"] * serves_messages)
    end = exited(1) | {"DisplayMessage": "s3cret " + HOSTILE}
    fake.put(scenes.looping(HOSTILE, HOSTILE, end, task=HOSTILE, Namespace=HOSTILE),
             scenes.looping("w" * 250, HOSTILE, end))
    browser.emulate(360, 700)
    browser.open(daemon)
    wait_for(lambda: len(browser.problems()), 2)
    assert SHOWN in browser.texts("td.where") and SHOWN in browser.texts("td.task")
    everything = browser.run("return document.documentElement.outerHTML")
    assert not {"\u202e", "\x1b"} & set(browser.run("return document.body.textContent"))
    assert ("s3cret" in everything) == serves_messages
    assert browser.texts("main img, main script") == []
    assert overflow(browser) == 0

    browser.click("th.job a[href*=onerror]")
    wait_for(lambda: len(browser.failures()), 3)
    assert browser.texts(".chip bdi") == [SHOWN, SHOWN]
    assert SHOWN in browser.driver.title and SHOWN in browser.texts("#about")[0]
    browser.press("/", "onerror")
    wait_for(lambda: browser.texts("#found a"), [f"{SHOWN}/{SHOWN}", SHOWN])
    assert browser.texts("#found img, main img") == [] and overflow(browser) == 0


def test_behind_a_path_prefix_with_an_old_view_and_a_link_that_is_not_http(
        fake, watch, own, browser):
    daemon = watch()
    fake.put(scenes.looping("billing", "n1"))

    def relay(exchange):
        if not exchange.path.startswith("/tools/tally/"):
            return False
        status, text = daemon.get(exchange.path.removeprefix("/tools/tally"))
        if exchange.route.endswith("/status"):
            view = json.loads(text)
            view["health"]["as_of"] = "2020-01-01T00:00:00Z"
            view["health"]["schedulers"][0]["alloc_url"] = "javascript:alert(1)//http://"
            text = json.dumps(view)
        types = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
        return exchange.reply(status, text.encode(), {
            "Content-Type": types.get(exchange.route.split(".")[-1], "text/html")})

    proxy = own(FakeServer())
    proxy.intercept = relay
    browser.visit(f"{proxy.url}/tools/tally/")
    [problem] = wait_for(browser.problems)
    assert problem["alloc_id"] and problem["link"] is None
    assert "stale the problems were last worked out" in notices(browser)
    browser.find(".evidence").click()
    assert browser.driver.current_url.startswith(f"{proxy.url}/tools/tally/?")


def test_it_is_stale_while_the_daemon_is_gone_or_frozen(fake, watch, browser):
    scenes.calm(fake)
    daemon = watch()
    browser.open(daemon)
    wait_for(browser.headline, "No problems")
    daemon.stop()
    wait_for(lambda: "stale tasktally does not answer (no connection)" in notices(browser))
    assert browser.headline() == "Cannot tell" and browser.driver.title.startswith("Stale")

    daemon = watch(port=daemon.port)
    wait_for(browser.headline, "No problems")
    assert notices(browser) == ""
    daemon.send(signal.SIGSTOP)
    # An impatient reader clicks, and each click asks anew.
    wait_for(lambda: browser.find(".ranges a:not([aria-current])").click() or time.sleep(1)
             or "(timed out)" in notices(browser), timeout=20)


def test_it_is_blind_while_nomad_refuses(fake, watch, browser):
    scenes.calm(fake)
    browser.open(watch())
    wait_for(browser.headline, "No problems")
    fake.intercept = lambda exchange: exchange.reply(500)
    fake.cut()
    wait_for(lambda: notices(browser).startswith("blind"))
    assert browser.headline() == "Cannot tell"


def test_while_nothing_is_known_it_counts_nothing(fake, watch, browser):
    fake.intercept = lambda exchange: exchange.reply(500)
    daemon = watch(ready=False)
    wait_for(lambda: daemon.get("/healthz")[0], 200)
    browser.open(daemon)
    wait_for(lambda: notices(browser).startswith("blind"))
    [text] = browser.texts("main")
    assert "Nothing is known" in text
    assert not re.search(r"\b0 \w|Nothing has failed|None |No (jobs|problems)", text), text


def test_it_cannot_tell_while_the_nodes_are_unseen(fake, watch, browser):
    scenes.calm(fake)
    browser.open(watch())
    fake.intercept = lambda exchange: exchange.route == "/v1/nodes" and exchange.reply(500)
    wait_for(lambda: "the nodes of nomad cannot be listed" in notices(browser).lower())
    assert browser.headline() == "Cannot tell"


def test_it_tells_of_a_gap(fake, watch, browser):
    running = fake.put(allocation("web", "running"))
    browser.open(watch())
    fake.collect(running)
    fake.cut()
    wait_for(lambda: notices(browser).startswith("gap"))
    assert browser.headline() == "No problems"


def test_it_tells_of_a_receiver_that_refuses(fake, start, own, browser):
    scenes.calm(fake)
    port = free_port()
    browser.open(start("--nomad", fake.url, "--statsd", f"udp://127.0.0.1:{port}"))
    wait_for(lambda: notices(browser).startswith("not sending"))
    assert re.search(rf":{port} \(dogstatsd\) has failed since .+: connection refused",
                     notices(browser))
    assert browser.headline() == "No problems"
    own(Collector(port=port))
    wait_for(lambda: notices(browser), "")


def test_a_standby_says_so_and_shows_the_problems_of_a_real_nomad(start_nomad, start, browser):
    nomad = start_nomad("1.11.3")
    options = ("--nomad", nomad.url, "--statsd", "none", "--ha")
    leader = start(*options, "--copy", "first")
    leader.wait_for_log("now the leader")
    browser.open(start(*options, "--copy", "second"))
    nomad.run("crasher", "exit 3", kind="service", restarts=5)
    [problem] = wait_for(browser.problems)
    assert problem["alloc_id"] == nomad.allocations("crasher")[0]["ID"]
    assert "standby" in notices(browser)
    leader.stop()
    wait_for(lambda: notices(browser), "")


def test_on_5000_nodes_it_shows_those_that_matter_and_says_what_it_left_out(fake, start, browser):
    scenes.add_nodes(fake, [f"n{number}" for number in range(5000)])
    daemon = start("--nomad", fake.url, "--statsd", "none")
    fake.put(*(scenes.looping(f"job-{number:03}", f"n{4750 + number}") for number in range(250)))
    browser.open(daemon)
    wait_for(lambda: browser.texts("#problems > .note"),
             ["These are the worst 200 of 251; search for any other."])
    assert browser.headline() == "1 problem"
    assert "30 of 250 jobs, with 90 of the 750 failures" in browser.texts("#map .note")[0]
    assert browser.texts(".nodes bdi")[-1] == "all others"
    assert overflow(browser) == 0

    listed = {each.get("job") for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]}
    left_out = min({f"job-{number:03}" for number in range(250)} - listed)
    browser.open(daemon, f"/?namespace=default&job={left_out}")
    assert left_out in browser.texts(".problem .problem .summary")[0]


def test_nothing_is_wider_than_a_phone_and_dark_is_dark(storm, browser):
    def brightness():
        colour = browser.run("return getComputedStyle(document.body).backgroundColor")
        return sum(json.loads(f"[{colour[4:-1]}]")) / 3

    browser.open(storm)
    assert brightness() > 200
    browser.emulate(320, 640, "dark")
    assert brightness() < 50
    assert overflow(browser) == 0


def test_what_is_merely_so_is_a_note_and_no_problem(fake, watch, browser):
    scenes.calm(fake)
    scenes.add_services(fake, idle=0)
    browser.open(watch())
    wait_for(lambda: browser.texts("#notes span"), ["Scaled to 0: idle."])
    wait_for(browser.headline, "No problems")


def test_a_job_says_how_many_copies_are_healthy_if_some_are_not(fake, watch, browser):
    fake.add_job("web", 2, Services=[{"Provider": "nomad", "Checks": [{"Type": "http"}]}])
    for status in ("success", "failure"):
        fake.checks[fake.put(scenes.running("web", "n1"))["ID"]] = status
    browser.open(watch())
    wait_for(lambda: browser.texts("th.job small"), ["2/2, 1 healthy"])
