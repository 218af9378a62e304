"""Every format says what the JSON says, to the tool that reads it, and on a machine without the binaries too."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from harness.commands import placed, profiled, with_variables
from harness.paths import ROOT
from harness.policies import read_rules
from support.needs import app, require
from support.process import memplace, run
from support.reports import AWKWARD_NAME, advise, awkward_program, main_site, report

DATA = ROOT / "test-apps/tests/data"
MIB = 1 << 20


@pytest.fixture
def found():
    run(profiled([awkward_program(), "lives"], "profile"))
    return report()


def written(form, *options, directory="profile"):
    return memplace("report", directory, "--format", form, *options).stdout


def pprof(*options):
    # The system's Go comes first: later releases compile pprof on first use.
    go = require(shutil.which("go", path="/usr/bin") or shutil.which("go"), "go (package golang-go)")
    offline = {"HOME": Path.cwd(), "GOTOOLCHAIN": "local", "GOPROXY": "off", "GOROOT": ""}
    return run([go, "tool", "pprof", "-unit=B", "-nodefraction=0", *options, "report.pb.gz"], env=offline, timeout=900)


def test_csv(found):
    rows = list(csv.DictReader(io.StringIO(written("csv"))))
    assert [(row["id"], int(row["bytes"]), row["lifetime"]) for row in rows] == [
        (site["id"], site["bytes"], site["lifetime"]) for site in found["sites"]
    ]
    assert all(None not in row and None not in row.values() for row in rows)
    [step] = [row for row in rows if row["function"] == "'" + AWKWARD_NAME]
    assert step["allocations"] == "50" and step["stack"].startswith("'" + AWKWARD_NAME + ";known::lives")


def test_folded(found):
    def stacks(*options):
        return {line.rpartition(" ")[0]: int(line.split()[-1]) for line in written("folded", *options).splitlines()}

    assert sum(stacks().values()) == pytest.approx(found["bytes"], abs=len(found["sites"]))
    [step] = [stack for stack in stacks() if "onerror" in stack]
    assert step.endswith("main;known::lives;" + AWKWARD_NAME.replace(";", ":"))
    assert [stacks("--weight", name)[step] for name in ("peak_bytes", "allocations")] == [2 * MIB, 50]


def test_pprof(found):
    written("pprof", "-o", "report.pb.gz")
    Path("awkward").unlink()
    top = pprof("-top")
    assert not top.stderr and "File: awkward" in top.stdout
    assert int(re.search(r"of (\d+)B total", top.stdout)[1]) == pytest.approx(found["bytes"], abs=len(found["sites"]))
    assert re.search(rf"^ *{100 * MIB}B .* {re.escape(AWKWARD_NAME)}$", top.stdout, re.MULTILINE)
    peaks = pprof("-top", "-lines", "-sample_index=peak_space", "-tagfocus=lifetime=long").stdout
    assert re.search(r" 16000000B .* known::make_particles .*known_heap.cpp:\d+", peaks) and "onerror" not in peaks


def test_the_advice_keeps_a_name_as_text(found):
    advise("--each-object")
    run(placed(["./awkward", "lives"], Path("policy.toml"), summary="summary.json", strict=True))
    assert {rule["name"]: rule["blocks"] for rule in read_rules("summary.json")}["temporaries"] == 50


def test_diff_between_two_builds(found):
    run(profiled([app("known_heap_unoptimised"), "lives"], "before"))
    functions = {
        change["function"]: change for change in json.loads(written("json", "--diff", "before"))["diff"]["functions"]
    }
    assert functions["known::make_table"]["status"] == "same"
    assert (functions["known::step"]["status"], functions["known::step"]["change"]["bytes"]) == ("gone", -100 * MIB)
    assert re.search(r"\+100 MiB .*\+50  =A1.* \(new\)", written("text", "--diff", "before"))
    written("pprof", "--diff", "before", "-o", "report.pb.gz")
    assert re.search(rf"-{100 * MIB}B .* known::step$", pprof("-top").stdout, re.MULTILINE)


def test_ranks_merge_and_show_their_imbalance():
    for rank, mode in enumerate(["threads", "lives", "threads"]):
        run(
            with_variables(
                {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank},
                profiled([app("known_heap"), mode], "profile"),
            )
        )
    whole = report()
    assert whole["ranks"] == [0, 1, 2] and whole["imbalance"] > 2
    assert re.search(r"Rank 1 holds 2\.\d\d times", written("text"))
    some = json.loads(written("json", "--ranks", "0,2-5"))
    assert some["ranks"] == [0, 2] and some["imbalance"] == pytest.approx(1, abs=0.05)
    assert main_site("known::threads", some)["bytes"] == 8 * MIB
    assert "known::step" not in {site["function"] for site in some["sites"]}
    assert "only 0-2" in memplace("report", "profile", "--ranks", "3", status=2).messages[0]


def test_once_symbolised_a_profile_needs_no_binary(found):
    policy = advise("--each-object")
    Path("awkward").unlink()
    shutil.move("profile", "elsewhere")
    assert report("elsewhere") == found and not found["warnings"]
    [file] = Path("elsewhere").glob("*.heap")
    assert report(file)["sites"] == found["sites"]
    shutil.move("elsewhere", "profile")
    shutil.copy(app("sites"), "awkward")
    assert report() == found and advise("--each-object") == policy


@pytest.mark.parametrize("content", ["{", "[1]", '{"format": "memplace symbols", "version": 2}'])
def test_stored_names_that_cannot_be_read_are_left_as_they_are(content):
    run(profiled([app("known_heap"), "threads"], "profile"))
    Path("profile/symbols.json").write_text(content)
    found = report()
    assert "symbols.json is " in found["warnings"][0] and main_site("known::threads", found)
    assert Path("profile/symbols.json").read_text() == content


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format", "htlm"], 'did you mean "html"'),
        (["--format", "folded", "--weight", "peek_bytes"], 'did you mean "peak_bytes"'),
        (["--weight", "bytes"], "folded and pprof"),
        (["--by", "lines"], 'did you mean "line"'),
        (["--top", "0"], "a number from 1"),
        (["--format", "folded", "--top", "3"], "text, json, html and csv"),
        (["--format", "folded", "--at-peak", "--weight", "bytes"], "either"),
        (["--at-peak", "--diff", "absent"], "neither --at-peak"),
        (["--ranks", "2-1"], "runs backwards"),
        (["--diff", "absent"], "absent"),
    ],
)
def test_bad_options(options, cause):
    assert cause in memplace("report", DATA / "profile-v1.heap", *options, status=2).messages[0]
