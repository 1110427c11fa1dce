"""A link, from an alert or typed, opens on the evidence of what it names, and of nothing else."""
import scenes


def kinds(browser):
    return [each["kind"] for each in browser.problems()]


def test_a_job_under_a_shared_cause_has_its_own_card_copies_and_failures(storm, browser):
    browser.open(storm, "/?namespace=default&job=worker-7&node=&utm_source=pager")
    cause, job = browser.problems()
    assert cause["kind"] == "shared_cause" and "worker-7" in job["summary"]
    assert "exit code 2" in job["text"]
    assert browser.texts("#about .strength") == ["0 of 1 running"]
    assert set(browser.texts("#failures td.name")) == {"worker-7"}


def test_a_namesake_in_another_namespace_is_not_given_the_crash_loop(storm, browser):
    browser.open(storm, "/?namespace=staging&job=billing&node=n3")
    assert browser.problems() == [] and browser.headline() == "No problems"
    assert browser.texts("#subject") == ["Job staging/billing, node n3"]


def test_a_node_shows_the_problem_of_its_rack_which_names_its_nodes(storm, browser):
    browser.open(storm, "/?node=n6")
    assert kinds(browser)[0] == "bad_domain" and "bad_node" not in kinds(browser)
    assert browser.texts("#problems .held a") == ["n2", "n6", "n10", "n14", "n18", "n22"]
    assert browser.texts("#about .machine a") == ["rack r2"]


def test_a_well_job_a_typo_and_a_short_id_each_get_their_own_answer(storm, browser):
    browser.open(storm, "/?job=staging/billing")
    assert browser.headline() == "No problems"
    assert browser.texts("#about .strength") == ["1 running"]

    browser.open(storm, "/?job=biling")
    assert browser.headline() == "No such job"
    assert "failure" not in browser.texts("main")[0]
    browser.click(".similar a[href$='job=billing']")
    assert kinds(browser) == ["shared_cause", "crash_loop", "bad_domain", "bad_node"]

    browser.open(storm, f"/?node={scenes.SPARE_ID[:8]}")
    assert browser.texts("#subject, #headline, #about .state") == [
        "Node spare", "No problems", "ready"]


def test_a_blocked_job_shows_what_it_waits_for(storm, browser):
    browser.open(storm, "/?namespace=default&job=stuck")
    assert kinds(browser) == ["blocked"]
    assert "1 blocked" in browser.texts("#about")[0]
    assert "cannot start has not failed" in browser.texts("#failures")[0]


def test_datadogs_form_of_a_name_finds_the_job(storm, browser):
    browser.open(storm, "/?namespace=default&job=shop_front")
    assert browser.texts("#subject") == ["Job Shop Front"]
    assert "Shop Front" in browser.problems()[-1]["summary"]
    assert len(browser.failures()) == 3
