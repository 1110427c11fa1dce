"""A strict reader of DogStatsD, written from Datadog's grammar and naming rules."""
import re
from collections import namedtuple

LIFECYCLE = ("start", "restart", "complete", "failed", "lost", "destroy")

Line = namedtuple("Line", "name value kind tags")

METRIC = re.compile(r"([A-Za-z][\w.]{0,199}):(-?\d+(?:\.\d+)?)\|(c|g|d)(?:\|#([^|]+))?", re.ASCII)
EVENT = re.compile(rb"_e\{(\d+),(\d+)\}:(.*)")
CHECK = re.compile(r"_sc\|([\w.]+)\|([0-3])(?:\|#([^|]+))?(?:\|m:([^|]+))?")


def parse_tags(text):
    pairs = [tag.split(":", 1) for tag in text.split(",")] if text else []
    assert [key for key, _ in pairs] == sorted({key for key, _ in pairs}), text
    for key, value in pairs:
        assert len(key + value) < 200 and value == value.lower(), text
        assert re.fullmatch(r"[a-z]\w*", key) and not re.search(r"[^\w:./-]|__|[_:]$", value), text
    return dict(pairs)


def parse_event(raw):
    title_size, text_size, rest = EVENT.fullmatch(raw).groups()
    end = int(title_size) + 1 + int(text_size)
    title, text = rest[:end].decode().split("|")
    assert len(title.encode()) == int(title_size) > 0
    *fields, tags = rest[end:].decode().split("|")[1:]
    assert re.fullmatch(r"(d:\d{10} )?k:\S{1,100} t:(error|success|info)", " ".join(fields))
    tags, _, sort = tags.removeprefix("#").partition(",tasktally_event:")
    own = {"tasktally_event": sort} if sort else {}
    return Line(title, text, "event", parse_tags(tags) | own)


def parse_line(text):
    text = re.sub(r"\|card:none(?=$|\|m:)", "", text)
    if text.startswith("_e{"):
        return parse_event(text.encode())
    if check := CHECK.fullmatch(text):
        return Line(check[1], int(check[2]), "check", parse_tags(check[3]))
    metric = METRIC.fullmatch(text)
    assert metric, f"not DogStatsD: {text!r}"
    return Line(metric[1].removeprefix("tasktally."), float(metric[2]), metric[3],
                parse_tags(metric[4]))


class Lines(list):
    @classmethod
    def parse(cls, text):
        assert text == "" or text.endswith("\n")
        return cls(map(parse_line, text.split("\n")[:-1]))

    def named(self, name, **tags):
        return [line for line in list(self)
                if line.name == name and tags.items() <= line.tags.items()]

    def total(self, name, **tags):
        return sum(line.value for line in self.named(name, **tags))

    def last(self, name, **tags):
        return next((line.value for line in reversed(self.named(name, **tags))), None)

    def lifecycle(self, **tags):
        """The counters that are not 0."""
        totals = {name: self.total(f"task.{name}", **tags) for name in LIFECYCLE}
        return {name: total for name, total in totals.items() if total}

    def by(self, name, tag, **tags):
        values = {line.tags.get(tag) for line in self.named(name, **tags) if line.value}
        return {value: self.total(name, **tags, **{tag: value}) for value in values}
