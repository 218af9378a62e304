"""What must hold for the sites of any version of Python."""

import json
from pathlib import Path

from harness.commands import placed, profiled
from harness.paths import ROOT
from harness.policies import read_blocks, write_policy
from support.needs import app
from support.process import run
from support.reports import report

SCRIPTS = ROOT / "test-apps" / "python"
KNOWN_LINES = SCRIPTS / "known_lines.py"


def places_of(site, found):
    """The site's Python frames, the innermost first."""
    frames = [found["frames"][index] for index in site["frames"]]
    return [{key: frame[key] for key in ("function", "file", "line")} for frame in frames if is_python(frame)]


def is_python(frame):
    return frame["symbol"].startswith("py::")


def assert_lines_are_the_interpreters(python):
    result = run(profiled([python, KNOWN_LINES], "profile"))
    expected, found = json.loads(result.stdout), report()
    assert (len(expected), result.messages, found["warnings"]) == (15, [], [])
    for size, place in expected.items():
        sites = [site for site in found["sites"] if site["largest"] == int(size) and site["source"] == "heap"]
        assert sites, place
        for site in sites:
            places = places_of(site, found)
            assert (site["function"], site["smallest"]) == (place["function"], int(size))
            assert next(each for each in places if "/numpy/" not in each["file"]) == place
            assert all(Path(each["file"]).suffix == ".py" for each in places)
            assert "_PyEval_EvalFrameDefault" not in site["stack"]
    return expected, found


def assert_rules_select_lines(python, expected):
    def line(number):
        return f"known_lines.py:{expected[str(number << 20)]['line']}"

    selectors = [
        ({"file": line(2)}, 1),
        ({"function": "in_numpy"}, 1),
        ({"function": "without_the_gil"}, 2),  # once more in the child
        ({"function": expected[str(5 << 20)]["function"]}, 1),
        ({"function": "__init__", "file": "python/known_*.py"}, 1),
        ({"function": "größe_φ"}, 1),
        ({"function": "in_a_thread"}, 1),
        ({"file": "json/decoder.py"}, 1),
        ({"file": "/made/*13.py:1301"}, 1),
        ({"function": "<module>"}, 5),  # all others but the one that is 800 calls deep
    ]
    policy = write_policy("policy.toml", *(keys | {"min_size": "1 MiB", "place": "local"} for keys, _ in selectors))
    assert run(placed([python, KNOWN_LINES], policy, summary="summary.json")).messages == []
    assert read_blocks("summary.json") == [blocks for _, blocks in selectors]


def assert_daemons_outlive_the_interpreter(python, rounds):
    """Freed memory is overwritten or unmapped at once, so that a read of it shows."""
    policy = write_policy("policy.toml", {"function": "descend", "min_size": "64 KiB", "place": "default"})
    command = placed([python, "-W", "ignore", SCRIPTS / "daemons.py", app("libnative_calls.so")], policy, summary="s")
    blocks = 0
    for _ in range(rounds):
        result = run(command, env={"PYTHONMALLOC": "debug", "MALLOC_TRIM_THRESHOLD_": 0})
        assert result.stdout == "done\n"
        blocks += read_blocks("s")[0]
    assert blocks > 0
