"""Datadog's dashboard and monitors are well formed, and the monitors are the Prometheus rules.

Each check is also given damaged copies, to show that it can fail.
"""

import json
import re

import pytest

from datadog_queries import QUERY, formula_faults, query_faults
from promql import SELECTOR
from shipped import (DATADOG_DASHBOARD as DASHBOARD, MONITORS, RECORDS, RULES, alert_name,
                     alerts, catalogue, damaged, mentions, schema_faults)

# As in datadog_queries.py, these are the constructs that docs.datadoghq.com confirms.
# api/latest/monitors:
MONITOR_QUERY = re.compile(
    r"(?P<over_time>min|max)\(last_(?P<window>\d+m)\):(?P<body>.+) (?P<sign>[<>]) (?P<limit>\d+)"
)
# monitors/guide/monitor_api_options and monitors/guide/on_missing_data:
OPTIONS = {"thresholds", "on_missing_data", "require_full_window", "new_group_delay",
           "include_tags"}
# monitors/notify/variables:
VARIABLE = re.compile(
    r'\{\{(?:(?P<tag>\w+)\.name|urlencode "(?P<encoded>\w+)\.name"'
    r'|#is_exact_match "(?P<matched>\w+)\.name" "\w+"|/is_exact_match)\}\}'
)
MESSAGE = re.compile(
    r"\{\{(?P<when>#is_alert|\^is_recovery)\}\}\n(?P<alarm>.+)\n\{\{/(?P<end>\w+)\}\}\n"
    r"\{\{#is_recovery\}\}\n(?P<recovery>.+)\n\{\{/is_recovery\}\}", re.DOTALL
)
# A monitor does not see a series that lacks a tag that it groups by (monitors/configuration). So
# it may group by `reason` only for the kinds of problem that always have one.
ALWAYS_SENT = {"cluster", "scheduler", "namespace", "job", "node", "domain", "domain_value",
               "cause", "cause_value"}
KINDS_WITH_REASON = {"kind:crash_loop", "kind:failed", "kind:blocked", "kind:unplaced"}

PAGE = "http://tasktally.example.com:9102/"
PRIORITIES = {"critical": 2, "warning": 3}


def model_faults(model, texts):
    return schema_faults("@datadog/datadog-api-client", "check_datadog.js", texts, model)


def overlay_faults(query, variables):
    """The tag is the one that test_recorder.py finds on the events."""
    first, *terms = query.split()
    if first not in ("tasktally_event:problem", "tasktally_event:change"):
        yield f"no event has {first}"
    if "$cluster" not in terms:
        yield "an overlay mixes clusters"
    known = {"kind:bad_node", "kind:node_down", *(f"${name}" for name in variables)}
    yield from (f"an overlay filters by {term}" for term in set(terms) - known)


def dashboard_faults(text):
    dashboard = json.loads(text)
    variables = {each["name"]: each["prefix"] for each in dashboard["template_variables"]}
    yield from (f"${name} is never used" for name in variables if f"${name}" not in text)
    # An automatic layout makes a timeboard, whose widgets cannot have their own time range.
    if dashboard["reflow_type"] != "fixed":
        yield "the layout is not fixed"
    widgets = [each for group in dashboard["widgets"] for each in group["definition"]["widgets"]]
    for widget in widgets:
        definition = widget["definition"]
        if "layout" not in widget:
            yield "a widget has no layout"
        if definition["type"] != "note" and not definition["requests"]:
            yield f"{definition['title']} has no requests"
        for overlay in definition.get("events", []):
            yield from overlay_faults(overlay["q"], variables)
        for request in definition.get("requests", []):
            yield from formula_faults([each["formula"] for each in request["formulas"]],
                                      {query["name"] for query in request["queries"]})
            for query in request["queries"]:
                yield from query_faults(query["query"], variables)
                # Over the dashboard's own range, the last value could be hours old.
                if query.get("aggregator") == "last" and definition.get("time") != {
                        "live_span": "5m"}:
                    yield f"{definition['title']} would keep its value after tasktally dies"


def message_faults(monitor, groups):
    message = MESSAGE.fullmatch(monitor["message"])
    if not message or message["when"][1:] != message["end"]:
        yield "the message is not an alarm and then a recovery"
        return
    if "\n\nNext: " not in message["alarm"]:
        yield "the message does not say what to do next"
    if "`tasktally status`" not in message["alarm"]:
        yield "the message does not name tasktally status"
    filters = "&".join('%s={{urlencode "%s.name"}}' % (tag, tag)
                       for tag in ("namespace", "job", "node", "domain_value") if tag in groups)
    link = f"\n\nSee: {PAGE}?{filters}".rstrip("?")
    if message["when"] == "#is_alert" and not message["alarm"].endswith(link):
        yield "the message does not link to its evidence"
    notifies_no_data = monitor["options"].get("on_missing_data") == "show_and_notify_no_data"
    if notifies_no_data and message["when"] == "#is_alert":
        yield "the message would be empty when there is no data"
    text = monitor["name"] + message["alarm"] + message["recovery"]
    if re.search("[{}]", VARIABLE.sub("", text)):
        yield "unconfirmed variable"
    if text.count("{{#is_exact_match") != text.count("{{/is_exact_match"):
        yield "a condition is not closed"
    for variable in VARIABLE.finditer(text):
        tag = variable["tag"] or variable["matched"] or variable["encoded"]
        if tag and tag not in groups:
            yield f"the text names {tag}, by which the query does not group"


def monitor_faults(text):
    monitor = json.loads(text)
    query = MONITOR_QUERY.fullmatch(monitor["query"])
    if not query:
        yield f"malformed query: {monitor['query']}"
        return
    yield from query_faults(query["body"])
    yield from (f"unconfirmed option {name}" for name in set(monitor["options"]) - OPTIONS)
    if int(query["limit"]) != monitor["options"]["thresholds"]["critical"]:
        yield "the critical threshold is not the query's"
    first = QUERY.search(query["body"])
    groups = set(first["by"].split(",")) if first["by"] else set()
    if "cluster" not in groups:
        yield "one cluster can hide another"
    if monitor["options"]["on_missing_data"] == "resolve":
        yield "it resolves when tasktally dies"
    has_reason = KINDS_WITH_REASON & set(first["scope"].split(","))
    for tag in groups - ALWAYS_SENT - ({"reason"} if has_reason else set()):
        yield f"some series lack {tag}"
    yield from message_faults(monitor, groups)


def meaning_of_monitor(text):
    monitor = json.loads(text)
    query = MONITOR_QUERY.fullmatch(monitor["query"])
    parts = list(QUERY.finditer(query["body"]))
    meaning = {"priority": monitor["priority"],
               "metrics": {catalogue()[part["name"]]["prometheus"] for part in parts},
               "filters": {term for part in parts for term in part["scope"].split(",")},
               "no data": monitor["options"]["on_missing_data"]}
    if (query["over_time"], query["sign"]) != ("max", ">"):
        return meaning | {"wait": query["window"]}
    # The maximum over every sender is what carries a problem's age through a handover.
    return meaning | {"wait": query["limit"] + "s", "hold": query["window"],
                      "joins copies by": query["body"].partition(":")[0],
                      "further wait": monitor["options"].get("new_group_delay")}


def meaning_of_rule(rule):
    selectors = SELECTOR.findall(rule.replace("tasktally:", "tasktally_"))
    record = next((each["expr"] for each in RECORDS if each["record"] in rule), "")
    matchers = " ".join(each for _, each in selectors + SELECTOR.findall(record))
    meaning = {"priority": PRIORITIES[re.search(r"severity: (\w+)", rule)[1]],
               "metrics": {name for name, _ in selectors},
               "filters": {f"{negation}{label}:{value}" for label, negation, value
                           in re.findall(r'(\w+)(!?)="(\w*)"', matchers)},
               # For a gauge, Datadog's "default" is to keep the last known state.
               "no data": "show_and_notify_no_data" if "absent(" in rule else "default"}
    timer = re.search(r"(?m)^ +for: (\w+)", rule)
    if not record:
        return meaning | {"wait": timer[1]}
    return meaning | {"wait": re.search(r" > (\d+)", rule)[1] + "s",
                      "hold": re.search(r"\[(\w+)\]", record)[1],
                      "joins copies by": re.search(r"(\w+) without \(instance", record)[1],
                      "further wait": timer[1] if timer else 0}


def test_dashboard_fits_the_model():
    assert model_faults("Dashboard", [DASHBOARD.read_text()]) == [[]]


def test_monitors_fit_the_model():
    faults = model_faults("Monitor", [path.read_text() for path in MONITORS.values()])
    assert dict(zip(MONITORS, faults)) == {name: [] for name in MONITORS}


@pytest.mark.parametrize("model, path, damages", [
    ("Dashboard", DASHBOARD, [
        ('"layout_type"', '"layout"', "refused"),
        ('"type": "toplist"', '"type": "top_list"', "unparsed"),
        ('"display_type": "bars"', '"display_type": "columns"', "unparsed"),
        ('"precision"', '"precison"', "unknown key precison"),
        ('"live_span": "5m"', '"live_span": "6m"', "unparsed"),
    ]),
    ("Monitor", MONITORS["bad-node"], [
        ('"query":', '"querry":', "refused"),
        ('"query alert"', '"quick alert"', "unparsed"),
        ('"include_tags"', '"include_tag"', "unknown key include_tag"),
    ]),
], ids=["dashboard", "monitor"])
def test_model_check_finds_damage(model, path, damages):
    found = model_faults(model, [damaged(path, old, new) for old, new, _ in damages])
    for faults, (_, new, words) in zip(found, damages):
        assert mentions(faults, words), new


def test_dashboard_is_sound():
    assert list(dashboard_faults(DASHBOARD.read_text())) == []


def test_dashboard_overlays_problems_and_changes():
    overlaid = re.findall(r'"q": "tasktally_event:(\w+)', DASHBOARD.read_text())
    assert set(overlaid) == {"problem", "change"}


@pytest.mark.parametrize("old, new, words", [
    ("tasktally_event:change", "tasktally_event:deploy", "no event has"),
    ("change $cluster", "change", "mixes clusters"),
    ("kind:bad_node $node", "kind:bad_node $host", "filters by $host"),
    ("tasktally.task.oom", "tasktally.task.ooms", "no metric task.ooms"),
    ("by {reason}", "by {cause}", "has no tag cause"),
    ("by {cluster,namespace,job,", "by {cluster,job,", "different namespaces"),
    ("by {cluster,node}", "by {node}", "clusters are merged"),
    ("domain,domain_value}", "domain}", "racks are merged"),
    ("node.outlier{$cluster", "node.outlier{$job", "node.outlier has no tag job"),
    ("$namespace", "$space", "no template variable $space"),
    ("desired - running", "desired - runing", "formulas use"),
    (".as_count()", "", "as_count() is wrong or missing"),
    ("by {reason}", "by reason}", "malformed"),
    ("by {reason}", "by {reason}.rollup(max)", "unconfirmed query"),
    ("copy_role:main", "!node:*", "unconfirmed filter"),
    ("copy_role:main", "NOT copy_role:usage", "unconfirmed filter"),
    ("clamp_min(", "cutoff_min(", "unconfirmed function"),
    ('"time": {"live_span": "5m"},', "", "A copy is sending would keep its value"),
    ('"reflow_type": "fixed"', '"reflow_type": "auto"', "not fixed"),
    ('"layout":', '"place":', "no layout"),
])
def test_dashboard_check_finds_damage(old, new, words):
    assert mentions(dashboard_faults(damaged(DASHBOARD, old, new)), words)


@pytest.mark.parametrize("name", MONITORS)
def test_monitor_is_sound(name):
    assert list(monitor_faults(MONITORS[name].read_text())) == []


@pytest.mark.parametrize("name, old, new, words", [
    ("crash-loop", '"critical": ', '"critical": 1', "threshold"),
    ("crash-loop", "max(last_", "(last_", "malformed query"),
    ("crash-loop", "!reason:oom", "!cause:oom", "has no tag cause"),
    ("crash-loop", "job,reason}", "job}", "the text names reason"),
    ("crash-loop", ",scheduler,", ",", "the text names scheduler"),
    ("crash-loop", "job,reason}", "job,reason,host}", "some series lack host"),
    ("crash-loop", "{{/is_exact_match}}", "", "not closed"),
    ("crash-loop", "{{job.name}}", "{{job}}", "unconfirmed variable"),
    ("crash-loop", "{{#is_alert}}", "", "not an alarm and then a recovery"),
    ("crash-loop", "`tasktally status`", "", "does not name tasktally status"),
    ("bad-node", r'{{urlencode \"node.name\"}}', "{{node.name}}", "link to its evidence"),
    ("crash-loop", "Next: ", "", "what to do next"),
    ("crash-loop", '"include_tags"', '"notify_by"', "unconfirmed option"),
    ("late-cron", "job} >", "job,reason} >", "some series lack reason"),
    ("silent", " by {cluster}", "", "one cluster can hide another"),
    ("bad-node", '"default"', '"resolve"', "resolves when tasktally dies"),
    ("blind", '"default"', '"show_and_notify_no_data"', "empty when there is no data"),
])
def test_monitor_check_finds_damage(name, old, new, words):
    assert mentions(monitor_faults(damaged(MONITORS[name], old, new)), words)


def test_monitors_and_rules_are_the_same_alerts():
    monitors = {alert_name(name): meaning_of_monitor(path.read_text())
                for name, path in MONITORS.items()}
    rules = {name: meaning_of_rule(rule) for name, rule in alerts(RULES.read_text()).items()}
    assert monitors and monitors == rules


@pytest.mark.parametrize("name, old, new", [
    ("crash-loop", "} > ", "} > 1"),
    ("crash-loop", "last_", "last_1"),
    ("crash-loop", "max(last", "min(last"),
    ("crash-loop", "):max:", "):sum:"),
    ("crash-loop", ",!reason:oom", ""),
    ("crash-loop", ",!shared:true", ""),
    ("crash-loop", '"new_group_delay": 0,', ""),
    ("bad-node", "node.problem_age", "domain.problem_age"),
    ("silent", "last_", "last_1"),
    ("silent", "show_and_notify_no_data", "resolve"),
    ("late-cron", '"priority": 3', '"priority": 2'),
])
def test_comparison_with_the_rules_finds_damage(name, old, new):
    rule = alerts(RULES.read_text())[alert_name(name)]
    assert meaning_of_monitor(damaged(MONITORS[name], old, new)) != meaning_of_rule(rule)
