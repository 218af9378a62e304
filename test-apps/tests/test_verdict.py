"""`report SUMMARY.json` and `run --verbose` say whether placement worked. test_verdict_guest.py has several nodes."""

import json
import re
from pathlib import Path

import pytest

from harness.commands import mpirun, placed, profiled, with_variables
from harness.paths import MEMPLACE, ROOT
from harness.policies import write_policy
from support.browser import evaluate
from support.needs import app, require_numa
from support.objects import MIB, rule
from support.process import memplace, run
from support.steering import on_x86_64

STORED = ROOT / "test-apps/tests/data/summary-v1.json"
VERBOSE = {"MEMPLACE_VERBOSE": 1}


@pytest.fixture
def policy():
    require_numa()
    return write_policy("policy.toml", rule("a", "pool"), rule("b", "local"))


def objects(script="new:a:8"):
    return [app("objects"), *script.split()]


def test_version_1_opens_whole():
    text = memplace("report", STORED).stdout
    assert re.search(r"^tables +replicate +ok +16\.0 MiB +16\.0 MiB +16\.0 MiB +100% on 0$", text, re.MULTILINE)
    assert re.search(r"^none +dram, not hbm +never matched$", text, re.MULTILINE)
    assert '! rule "none": this machine has no hbm, so dram is used' in text


def test_verbose_shows_what_the_report_does(policy, way):
    result = run(placed(objects(), policy, way=way, summary="summary.json"), env=VERBOSE)
    table = memplace("report", "summary.json").stdout.splitlines()
    assert result.messages == ['memplace: rule "b" never matched', *(f"memplace: {line}" for line in table)]
    assert re.fullmatch(r"a +pool +ok +8\.00 MiB +8\.\d\d MiB .*on \d.*", table[2])


def test_verbose_needs_no_policy_and_no_file_and_keeps_the_status():
    require_numa()
    result = memplace("run", "--verbose", "--", "sh", "-c", '"$@"; "$@"; exit 7', "sh", *objects(), status=7)
    [row] = [line for line in result.messages if "large blocks" in line]
    assert re.search(r"pool +.* 16\.\d MiB +16\.\d MiB", row) and not list(Path().iterdir())


@on_x86_64
def test_verbose_counts_the_copies_of_a_table_that_is_freed_before_the_end():
    policy = write_policy("policy.toml", {"name": "table", "min_size": "1 MiB", "place": "replicate", "copies": 2})
    script = f'(echo load 1 {16 * MIB} 1; echo await 0; sleep 5; echo free 0) | "$@"'
    result = run(["sh", "-c", script, "sh", *with_variables(VERBOSE, placed([app("table_shell")], policy))])
    assert re.search(r"table +replicate +ok +16\.0 MiB +3[2-6]\.\d MiB", result.stderr), result.stderr


def test_verbose_speaks_though_the_program_closes_its_stderr():
    result = memplace("run", "--verbose", "--", "bash", "-c", "exec 2>log; echo own >&2")
    assert result.messages[0].startswith("memplace: Placement on") and Path("log").read_text() == "own\n"
    assert memplace("run", "--verbose", "--", "ls").messages


def test_verbose_with_as_many_rules_as_a_policy_may_have():
    rules = [{"name": f"rule {n}", "min_size": n + 9000, "max_size": n + 9000, "place": "pool"} for n in range(1024)]
    result = run(placed(objects(), write_policy("policy.toml", *rules)), env=VERBOSE)
    assert re.fullmatch(r"memplace: rule 1023 +pool +never matched", result.messages[-1])


def test_ranks_add_up(policy, flavour):
    apart = run(mpirun(flavour, 3, with_variables(VERBOSE, placed(objects(), policy, summary="s.%r.json"))))
    assert sum("Placement of" in line for line in apart.messages) == 1 and "That is one rank" in apart.stderr
    found = json.loads(memplace("report", *sorted(Path().glob("s.*.json")), "--format", "json").stdout)
    assert found["ranks"] == [0, 1, 2] and not found["troubles"]
    assert found["rules"][0]["resident_bytes"] == pytest.approx(24 * MIB, rel=0.05)
    together = memplace("run", "-p", policy, "--verbose", "--", *mpirun(flavour, 3, objects()))
    assert len(re.findall(r"a +pool +ok +24\.0 MiB +24\.\d MiB", together.stderr)) == 1


def test_a_refusal_is_named_once(policy):
    run([app("refuse_numa"), "EPERM", *placed(objects("new:b:8"), policy, summary="summary.json")])
    text = memplace("report", "summary.json").stdout
    assert re.search(r"^b +default, not local +not as asked", text, re.MULTILINE) and text.count("refuses mbind") == 1


def test_the_page_shows_a_summary_alone_and_beside_its_profile():
    name = "</script><img src=x>"
    policy = write_policy("policy.toml", rule("a", "pool") | {"name": name}, rule("b", "pool"))
    require_numa()
    run(placed(objects("new:a:8 new:b:4"), policy, summary="summary.json"))
    run(profiled(objects("new:a:8 new:b:4"), "profile"))
    for profile, following in [([], []), (["profile"], ["findings"])]:
        memplace("report", *profile, "summary.json", "--format", "html", "-o", "report.html")
        sections, names, bars, images = evaluate(
            "report.html",
            "return [all('section').map(one => one.id), texts('#placement td:first-child'), "
            "texts('#placement rect.area'), all('img').length];",
        )
        assert sections[:2] == ["placement", *following] and names == [name, "b"] and images == 0
        assert re.fullmatch(rf"{name}: 8\.\d\d MiB on node \d+", bars[0])
    assert re.search(r"^Placement.*\nCommand", memplace("report", "profile", "summary.json").stdout, re.DOTALL)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (STORED.read_text()[:300], [], "s.json is not whole JSON"),
        ('{"version": 1}', [], "s.json is not a summary"),
        (STORED.read_text().replace('"version": 1', '"version": 2'), [], "use a newer one"),
        (STORED.read_text().replace('"0": 4096', '"zero": 4096'), [], 's.json is damaged: "zero" is no node'),
        (STORED.read_text(), ["absent.json"], "absent.json: No such file"),
        (STORED.read_text(), ["--format", "csv"], "text, json and html"),
        (STORED.read_text(), ["--top", "3"], "only --format and --output"),
        (STORED.read_text(), [MEMPLACE.parent, ROOT], "give one profile"),
    ],
    ids=["cut", "other", "newer", "node", "absent", "format", "option", "two profiles"],
)
def test_bad_input(content, options, cause):
    Path("s.json").write_text(content)
    assert cause in memplace("report", "s.json", *options, status=2).messages[0]
