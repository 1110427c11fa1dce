"""The shipped dashboard, monitors and rules are well formed and name only what tasktally sends.

Each check is also given damaged copies, to show that it can fail.
"""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness.daemon import run
from harness.support import CACHE, ROOT, program

HERE = Path(__file__).resolve().parent
DASHBOARD = ROOT / "contrib/datadog/dashboard.json"
MONITORS = {path.stem: path for path in sorted(ROOT.glob("contrib/datadog/monitors/*.json"))}
RULES = ROOT / "contrib/prometheus/rules.yml"
RULE_TESTS = HERE / "rules_test.yml"
ON_CALL = ROOT / "docs/on-call.md"

DATADOG_QUERY = re.compile(
    r"\b(?:sum|avg|min|max):tasktally\.(?P<name>[\w.]+)\{(?P<scope>[^{}]+)\}"
    r"(?: by \{(?P<by>[\w,]+)\})?(?P<as_count>\.as_count\(\))?"
)
MONITOR_QUERY = re.compile(
    r"(?P<over_time>sum|avg|min|max)\(last_\d+[mh]\):(?P<body>.+) [<>]=? (?P<threshold>[\d.]+)"
)
SELECTOR = re.compile(r"\b(tasktally_\w+)(?:\{([^}]*)\})?")


@pytest.fixture(scope="module")
def catalogue():
    metrics = json.loads(run("metrics", "--format", "json").stdout)
    return {metric["name"]: metric for metric in metrics}


def model_faults(model, texts):
    """For each JSON text, what Datadog's API client finds wrong with it."""
    modules = CACHE / "npm/node_modules"
    if not (modules / "@datadog/datadog-api-client").is_dir():
        pytest.skip(f"@datadog/datadog-api-client is not in {modules}; scripts/test installs it")
    return json.loads(subprocess.check_output(
        [program("node"), HERE / "check_datadog.js", model],
        input=f"[{','.join(texts)}]", text=True, env={**os.environ, "NODE_PATH": str(modules)},
    ))


def damaged(path, old, new):
    text = path.read_text()
    assert old in text
    return text.replace(old, new, 1)


def mentions(faults, words):
    return any(words in fault for fault in faults)


def query_faults(text, catalogue, variables=None):
    """Checks every Datadog query in the text. `variables` maps template variables to tags."""
    if re.search(r"tasktally|[{}]|as_count", DATADOG_QUERY.sub("", text)) or "{" not in text:
        yield f"malformed query: {text}"
    for query in DATADOG_QUERY.finditer(text):
        metric = catalogue.get(query["name"])
        if not metric:
            yield f"no metric {query['name']}"
            continue
        tags = query["by"].split(",") if query["by"] else []
        for term in query["scope"].split(","):
            if term.startswith("$") and term[1:] not in (variables or {}):
                yield f"no template variable {term}"
            elif term.startswith("$"):
                tags.append(variables[term[1:]])
            elif term != "*":
                tags.append(term.lstrip("!").partition(":")[0])
        yield from (f"{metric['name']} has no tag {t}" for t in tags if t not in metric["tags"])
        # A counter is stored as a rate, which only outliers() takes as it is.
        wants_count = metric["type"] == "counter" and "outliers(" not in text
        if wants_count != bool(query["as_count"]):
            yield f"as_count() is wrong or missing for the {metric['type']} {metric['name']}"


def request_faults(request, catalogue, variables):
    names = {query["name"] for query in request["queries"]}
    formulas = " ".join(formula["formula"] for formula in request["formulas"])
    used = set(re.findall(r"\b[a-z_]\w*\b(?!\()", formulas))
    if used != names or not names:
        yield f"formulas use {sorted(used)}, but the queries are {sorted(names)}"
    for query in request["queries"]:
        yield from query_faults(query["query"], catalogue, variables)


def leaves(widgets):
    for widget in widgets:
        if widget["definition"]["type"] == "group":
            yield from leaves(widget["definition"]["widgets"])
        else:
            yield widget


def dashboard_faults(text, catalogue):
    dashboard = json.loads(text)
    variables = {each["name"]: each["prefix"] for each in dashboard["template_variables"]}
    yield from (f"${name} is never used" for name in variables if f"${name}" not in text)
    needs_layout = dashboard["layout_type"] == "free" or dashboard["reflow_type"] == "fixed"
    for widget in leaves(dashboard["widgets"]):
        definition = widget["definition"]
        if needs_layout != ("layout" in widget):
            yield "a widget's layout does not suit the dashboard's"
        if definition["type"] != "note" and not definition["requests"]:
            yield f"{definition['title']} has no requests"
        for request in definition.get("requests", []):
            yield from request_faults(request, catalogue, variables)


def monitor_faults(text, catalogue):
    monitor = json.loads(text)
    query = MONITOR_QUERY.fullmatch(monitor["query"])
    if not query:
        yield f"malformed query: {monitor['query']}"
        return
    yield from query_faults(query["body"], catalogue)
    if float(query["threshold"]) != monitor["options"]["thresholds"]["critical"]:
        yield "the critical threshold is not the query's"
    if ".as_count()" in query["body"] and query["over_time"] != "sum":
        yield "as_count() needs sum over time"
    groups = ",".join(re.findall(r" by \{(.*?)\}", query["body"])).split(",")
    for tag in re.findall(r"\{\{(\w+)\.name\}\}", monitor["name"] + monitor["message"]):
        if tag not in groups:
            yield f"the text names {tag}, by which the query does not group"
    for name in re.findall(r"`tasktally\.([\w.]+)`", monitor["message"]):
        if name not in catalogue:
            yield f"no metric {name}"
    if "\n\nNext: " not in monitor["message"]:
        yield "the message does not say what to do next"


def promql_faults(text, catalogue):
    """Checks the metrics and labels of one expression, with its annotations if it has any."""
    metrics = {metric["prometheus"]: metric for metric in catalogue.values()}
    known = {"instance"}
    for name, matchers in SELECTOR.findall(text):
        if name not in metrics:
            yield f"no metric {name}"
            continue
        labels = {"job_name" if tag == "job" else tag for tag in metrics[name]["tags"]}
        known |= labels
        for label in set(re.findall(r"(\w+)[=!]", matchers)) - labels:
            yield f"{name} has no label {label}"
        if (metrics[name]["type"] == "counter") != bool(re.search(rf"increase\({name}\b", text)):
            yield f"increase() is wrong or missing for the {metrics[name]['type']} {name}"
    lists = re.findall(r"\b(?:by|without|on|ignoring) \(([^)]*)\)", text)
    used = re.findall(r"\w+", " ".join(lists)) + re.findall(r"\$labels\.(\w+)", text)
    yield from (f"no label {label}" for label in used if label not in known)


def alerts(text):
    """Each alert's name, with the text of its rule."""
    parts = re.split(r"- alert: (\w+)", re.sub(r"(?m)^ *#.*", "", text))
    return dict(zip(parts[1::2], parts[2::2]))


def rule_faults(text, catalogue):
    for rule in alerts(text).values():
        yield from promql_faults(rule, catalogue)
        if "next:" not in rule:
            yield "the alert does not say what to do next"


def alert_name(monitor):
    return "Tasktally" + monitor.title().replace("-", "")


def promtool(*arguments):
    return subprocess.run([program("promtool"), *arguments], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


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
    ]),
    ("Monitor", MONITORS["bad-node"], [
        ('"query":', '"querry":', "refused"),
        ('"query alert"', '"quick alert"', "unparsed"),
        ('"include_tags"', '"include_tag"', "unknown key include_tag"),
    ]),
], ids=["dashboard", "monitor"])
def test_model_check_finds_damage(model, path, damages):
    found = model_faults(model, [damaged(path, old, new) for old, new, _ in damages])
    for faults, (_, _, words) in zip(found, damages):
        assert mentions(faults, words)


def test_dashboard_is_sound(catalogue):
    assert list(dashboard_faults(DASHBOARD.read_text(), catalogue)) == []


@pytest.mark.parametrize("old, new, words", [
    ("tasktally.task.oom", "tasktally.task.ooms", "no metric task.ooms"),
    ("by {reason}", "by {cause}", "has no tag cause"),
    ("node.outlier{$scheduler", "node.outlier{$job", "node.outlier has no tag job"),
    ("$namespace", "$space", "no template variable $space"),
    ("desired - running", "desired - runing", "formulas use"),
    (".as_count()", "", "as_count() is wrong or missing"),
    ("by {copy}", "by copy}", "malformed query"),
    ('"reflow_type": "auto"', '"reflow_type": "fixed"', "layout"),
])
def test_dashboard_check_finds_damage(catalogue, old, new, words):
    assert mentions(dashboard_faults(damaged(DASHBOARD, old, new), catalogue), words)


@pytest.mark.parametrize("name", MONITORS)
def test_monitor_is_sound(catalogue, name):
    assert list(monitor_faults(MONITORS[name].read_text(), catalogue)) == []


@pytest.mark.parametrize("old, new, words", [
    ('"critical": 0', '"critical": 1', "threshold"),
    ("sum(last_10m)", "avg(last_10m)", "needs sum over time"),
    ("sum(last_10m):", "", "malformed query"),
    ("{*}", "{reason:oom}", "task.oom has no tag reason"),
    ("group,task}", "group}", "the text names task"),
    ("usage.memory_limit", "usage.memory_max", "no metric usage.memory_max"),
    ("Next: ", "", "what to do next"),
])
def test_monitor_check_finds_damage(catalogue, old, new, words):
    assert mentions(monitor_faults(damaged(MONITORS["out-of-memory"], old, new), catalogue), words)


def test_rules_are_sound(catalogue):
    assert list(rule_faults(RULES.read_text(), catalogue)) == []


@pytest.mark.parametrize("old, new, words", [
    ("pending_age", "pending_time", "no metric tasktally_group_pending_time"),
    ('{started="false"}', '{begun="false"}', "has no label begun"),
    ("$labels.job_name", "$labels.job", "no label job"),
    ("without (instance, status)", "without (instance, state)", "no label state"),
    ("increase(tasktally_task_oom", "delta(tasktally_task_oom", "increase() is wrong or missing"),
])
def test_rule_check_finds_damage(catalogue, old, new, words):
    assert mentions(rule_faults(damaged(RULES, old, new), catalogue), words)


def test_monitors_and_rules_are_the_same_alerts(catalogue):
    monitors = {
        alert_name(name): {catalogue[query["name"]]["prometheus"]
                           for query in DATADOG_QUERY.finditer(path.read_text())}
        for name, path in MONITORS.items()
    }
    rules = {name: {metric for metric, _ in SELECTOR.findall(rule)}
             for name, rule in alerts(RULES.read_text()).items()}
    assert monitors and monitors == rules


@pytest.mark.parametrize("arguments", [("check", "rules", RULES), ("test", "rules", RULE_TESTS)],
                         ids=["check", "test"])
def test_promtool_accepts_the_rules(arguments):
    result = promtool(*arguments)
    assert result.returncode == 0, result.stdout


def test_each_alert_is_shown_firing_and_quiet():
    cases = RULE_TESTS.read_text()
    firing = set(re.findall(r'alertname="(\w+)", alertstate="firing"', cases))
    quiet = set(re.findall(r"alertname: (\w+), eval_time: \w+, exp_alerts: \[\]", cases))
    assert firing == quiet == set(alerts(RULES.read_text()))


@pytest.mark.parametrize("new", ["(tasktally_node_outlier) > 1", "(tasktally_node_outlier) >= 0"],
                         ids=["never fires", "never quiet"])
def test_rule_tests_find_damage(tmp_path, new):
    (tmp_path / "rules.yml").write_text(damaged(RULES, "(tasktally_node_outlier) > 0", new))
    (tmp_path / "test.yml").write_text(damaged(RULE_TESTS, "../../contrib/prometheus/", ""))
    result = promtool("test", "rules", tmp_path / "test.yml")
    assert result.returncode != 0 and "TasktallyBadNode" in result.stdout


def test_on_call_page_has_sound_queries_and_every_alert(catalogue, tmp_path):
    page = ON_CALL.read_text()
    spans = re.findall(r"`([^`\n]+)`", page)
    datadog = [span for span in spans if ":tasktally." in span]
    promql = [span for span in spans if "tasktally_" in span]
    assert datadog and len(datadog) == len(promql)
    assert [fault for query in datadog for fault in query_faults(query, catalogue)] == []
    assert [fault for query in promql for fault in promql_faults(query, catalogue)] == []
    assert [name for name in MONITORS if name not in spans or alert_name(name) not in spans] == []

    rules = [{"record": f"query_{i}", "expr": query} for i, query in enumerate(promql)]
    (tmp_path / "page.yml").write_text(json.dumps({"groups": [{"name": "page", "rules": rules}]}))
    result = promtool("check", "rules", tmp_path / "page.yml")
    assert result.returncode == 0, result.stdout
