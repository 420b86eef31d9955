"""Whether two renders of a chart with the same values could differ. If not, one is enough."""

import re
import time
from pathlib import Path

from planner.render.helm import charts
from planner.render.helm.content import content_of
from planner.system.workspace import Workspace

#: Sprig's functions that make something up. `keys` and `values` give a map's in no fixed order.
_FUNCTIONS = re.compile(
    rb"(?<![\w.$])(?:rand[A-Z]\w+|gen[A-Z]\w+|uuidv4|htpasswd|bcrypt|encryptAES|getHostByName"
    rb"|now|ago|date|htmlDate\w*|dateInZone|date_in_zone|shuffle|keys|values)(?![\w.])"
    rb"(?! +[\w.$]+ *\| *sortAlpha)"
)
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"|`[^`]*+`'
_ACTION = re.compile(rb"\{\{(?!-? */\*)((?:[^\"`}]++|%s|\}(?!\})|[\"`])*+)" % _STRING)
_LARGEST_FILE = 5 * 2**20


def makes_things_up(template: bytes) -> bool:
    return any(map(_calls_one, set(_ACTION.findall(template))))


def _calls_one(action: bytes) -> bool:
    """A word in a string is only a word, unless quotes or templates are nested."""
    if not _FUNCTIONS.search(action):
        return False
    if b"{{" in action or action.partition(b'"')[0].endswith(b"\\"):
        return True
    return bool(_FUNCTIONS.search(re.sub(_STRING, b"", action)))


def chart_makes_things_up(chart: Path, workspace: Workspace) -> bool:
    """A template can run any other file through `tpl`. A linked folder is not looked into."""

    def search() -> bool:
        waiting = [entry for entry in chart.iterdir() if entry.name not in ("charts", ".git")]
        while waiting:
            entry = waiting.pop()
            if (entry.is_symlink() and not entry.is_file()) or entry.stat().st_size > _LARGEST_FILE:
                return True
            if entry.is_dir():
                waiting += entry.iterdir()
            elif _is_for_helm(entry, chart) and makes_things_up(entry.read_bytes()):
                return True
        subcharts = charts.subcharts(chart, workspace)
        return any(sub.is_symlink() or chart_makes_things_up(sub, workspace) for sub in subcharts)

    return workspace.once(("makes things up", content_of(chart, workspace)), search)


def _is_for_helm(file: Path, chart: Path) -> bool:
    return file.is_file() and not (file.parent == chart and file.suffix == ".md")


def let_the_clock_tick(render: str) -> None:
    """If it may hold the time of day, the next render must not fall into the same second."""
    now = time.time()
    clocks = (time.gmtime(now), time.localtime(now))
    days = (time.strftime(form, clock) for form in ("%Y-%m-%d", "%Y%m%d") for clock in clocks)
    if any(sign in render for sign in {str(int(now))[:7], *days}):
        time.sleep(1 - now % 1)
