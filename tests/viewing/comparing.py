"""What the tests of diff share."""
import json
from xml.etree import ElementTree

from harness import perflet
from made_up import Recording

SVG = "{http://www.w3.org/2000/svg}"
GREY = "#e9e6e1"


def profile(name, counts, **options):
    """Writes a recording with so many samples of each stack. All stacks start at main."""
    recording = Recording(**options)
    for stack, count in counts.items():
        recording.add(f"main {stack}", count)
    return recording.write(name)


def diff(*arguments, status=0):
    return json.loads(perflet("diff", "--json", *arguments, status=status).stdout)


def rows_of(result, key="symbol"):
    [event] = result["events"]
    return {row[key]: row for row in event["rows"]}


def changed(result, key="symbol"):
    """The rows that changed by more than noise, by themselves or with their callees."""
    return {name for name, row in rows_of(result, key).items() if not row.get("not_compared")
            and not (row["self_within_noise"] and row["total_within_noise"])}


def fills(*arguments):
    """The colours of a differential flame graph, by its tooltips."""
    perflet("diff", *arguments, "-o", "diff.svg")
    groups = ElementTree.parse("diff.svg").iter(f"{SVG}g")
    found = {group.findtext(f"{SVG}title"): group.find(f"{SVG}rect").get("fill")
             for group in groups if group.findtext(f"{SVG}title")}
    assert found
    return found


def coloured(*arguments):
    """The names of the frames that are red or blue."""
    return {tip.split(" (")[0] for tip, fill in fills(*arguments).items() if fill != GREY}
