"""`report --by`, `--top` and `--at-peak`, the hints for `--iteration`, and jobs that share a directory."""

import csv
import io
import json
import re
import shlex

import pytest

from harness.commands import profiled, with_variables
from harness.paths import MEMPLACE, ROOT
from support.needs import app
from support.process import memplace, run
from support.reports import report

MIB = 1 << 20
SOURCE = (ROOT / "test-apps/probes/stages.c").read_text().splitlines()


def line_of(what):
    return "stages.c:" + next(str(n) for n, line in enumerate(SOURCE, 1) if f"the line of the {what}" in line)


def shown(*options):
    return memplace("report", "profile", *options).stdout


def rows(*options):
    return json.loads(shown("--format", "json", *options))["rows"]


@pytest.mark.parametrize("mode", ["", "burst"])
def test_what_was_live_at_the_peak(mode):
    run(profiled([app("stages"), mode], "profile"))
    found = rows("--at-peak", "--by", "function")
    assert [(row["label"], row["at_peak_bytes"]) for row in found] == [("solve", 80 * MIB), ("make_mesh", 20 * MIB)]
    assert re.search(r"^ +80\.0 MiB +80% +80\.0 MiB +\w+ +solve\n +20\.0 MiB +20% ", shown("--at-peak"), re.MULTILINE)
    stacks = shown("--at-peak", "--format", "folded").splitlines()
    assert sum(int(stack.split()[-1]) for stack in stacks) == report()["peak_bytes"] == 100 * MIB


def test_a_profile_of_the_first_release_has_an_estimate():
    found = report(ROOT / "test-apps/tests/data/profile-v1.heap")
    assert found["at_peak_bytes"] == pytest.approx(found["peak_bytes"], rel=0.05)


def test_a_functions_peak_is_what_it_held_at_one_time():
    run(profiled([app("stages")], "profile"))
    outputs = [row for row in rows("--by", "function") if row["label"] == "output"]
    assert sum(len(row["sites"]) for row in outputs) == 2 and {row["peak_bytes"] for row in outputs} == {60 * MIB}


def test_rows_by_line_and_by_site():
    run(profiled([app("stages")], "profile"))
    by_line = {row["label"]: row["bytes"] for row in rows("--by", "line")}
    assert by_line[f"solve ({line_of('matrix')})"] == 60 * MIB and by_line[f"solve ({line_of('vector')})"] == 20 * MIB
    labels = [row["label"] for row in rows("--by", "site")]
    assert len(set(labels)) == len(labels)
    assert sum(bool(re.fullmatch(r"output \(stages.c:\d+\) < main \(stages.c:\d+\)", label)) for label in labels) == 2


def test_top():
    run(profiled([app("stages")], "profile"))
    assert re.search(r"Function\n.* solve\n.*\(\d+ other sites\)\n\n", shown("--top", "1"))
    assert [site["function"] for site in json.loads(shown("--format", "json", "--top", "1"))["sites"]] == ["parse"]
    table = csv.DictReader(io.StringIO(shown("--format", "csv", "--by", "function", "--top", "2")))
    assert [(row["function"], int(row["peak_bytes"])) for row in table] == [("solve", 80 * MIB), ("parse", 70 * MIB)]


def test_where_all_is_main_the_rows_are_lines():
    run(profiled([app("stages_inlined"), "quiet"], "profile"))
    assert {site["function"] for site in report()["sites"] if site["bytes"] >= MIB} == {"main"}
    text = shown()
    assert re.search(rf"20\.0 MiB +long +make_mesh \({line_of('mesh')}\)$", text, re.MULTILINE)
    assert re.search(rf"hold up to .*\n(.*MiB .*\n)*? +20\.0 MiB  make_mesh \({line_of('mesh')}\)", text)
    assert f"solve ({line_of('matrix')})" in text and "By line" in text
    assert re.search(r"(long|short) +main$", shown("--by", "function"), re.MULTILINE)


def test_the_hint_for_a_loop_that_allocates_nothing_works():
    run(profiled([app("stages"), "quiet"], "profile"))
    hint = report()["iteration_hints"][0]
    assert hint == "take_time_step" and hint in shown()
    run([MEMPLACE, "profile", "-o", "again", "--iteration", hint, "--", app("stages"), "quiet"])
    assert report("again")["iterations"] == 20 and not report("again")["iteration_hints"]


@pytest.mark.parametrize("batch", [{}, {"SLURM_JOB_ID": 7}])
def test_two_jobs_at_the_same_time(batch):
    """Each waits at a pipe for the other, so they overlap however slow the machine is."""
    first, second = (
        shlex.join(map(str, profiled(["bash", "-c", script], "profile")))
        for script in (": > pipe; : < back", ": < pipe; : > back")
    )
    run(with_variables(batch, ["sh", "-c", f"mkfifo pipe back; {first} & {second}; wait"]))
    found = report()
    assert found["runs"] == 2 and "holds 2 runs, of bash (pid" in found["warnings"][0]
    assert found["peak_bytes"] == max(process["peak_bytes"] for process in found["processes"])
