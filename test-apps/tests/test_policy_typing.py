"""Policies as people type them mean the same as the clean form, and `check` says what is wrong with the others."""

import json
import re
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import system_library
from harness.policies import read_blocks, write_policy
from support.needs import app, require_program
from support.process import memplace, run

CLEAN = """version = 1
[[rule]]
name = "orders"
function = "shop::Orders::grow"
min_size = 1024
max_size = 1572864
place = "pool"
huge_pages = false
[[rule]]
name = "the others"
min_size = 1048576
lifetime = "long"
place = "interleave"
nodes = "all"
"""
TYPED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "no version": CLEAN.replace("version = 1\n", ""),
    "no last line end": CLEAN.strip(),
    "indented": CLEAN.replace("\n", "\n\t "),
    "capital keys": re.sub(r"(?m)^[\[\w]+", lambda key: key[0].upper(), CLEAN),
    "capital keywords": re.sub(r"pool|long|interleave|all|false", lambda word: word[0].title(), CLEAN),
    "one capital header": CLEAN.replace("[[rule]]", "[[Rule]]", 1),
    "units": CLEAN.replace("1048576", '"1M"').replace("1572864", '"1.5 mib"').replace("1024", '"1kib"'),
    "underscores": CLEAN.replace("1048576", "1_048_576"),
    "spaces around names": re.sub(r'"(.*)"', r'" \1 "', CLEAN),
}


def checked(text):
    Path("policy.toml").write_bytes(text.encode())
    result = memplace("check", "policy.toml", "--binary", app("sites"), status=None)
    return result.status, result.stdout


@pytest.mark.parametrize("form", TYPED)
def test_means_the_same_as_the_clean_form(form):
    clean = checked(CLEAN)
    assert "matches:\n    shop::Orders::grow" in clean[1]
    assert checked(TYPED[form]) == clean


@pytest.mark.parametrize(
    ("pasted", "blocks"),
    [
        ("make_index()", 16),
        ("void shop::Orders::grow(int) const", 2),
        ("_ZNK4shop6Orders4growEi", 2),
        ("shop::(anonymous namespace)::audit  sites.cpp:25", 8),
        ("#2  0x0000555555555335 in shop::stock<double> (count=3) at sites.cpp:19", 4),
    ],
)
def test_a_pasted_function_selects_its_blocks(pasted, blocks):
    policy = write_policy("policy.toml", {"function": pasted, "place": "local"})
    run(placed([app("sites")], policy, summary="summary.json"))
    assert read_blocks("summary.json") == [blocks]


def test_the_flags_take_pasted_functions():
    flags = ["--iteration", "_ZN4shop6OrdersC1Ev", "--phase", "void shop::stock(int) [with Item = double; N = int]"]
    assert memplace("profile", "-o", "profile", *flags, "--", app("sites")).stderr.count("memplace:") <= 1
    report = json.loads(memplace("report", "profile", "--format", "json").stdout)
    assert report["iterations"] == 1
    assert "shop::stock" in json.dumps(report["phases"])
    assert "--iteration: " in memplace("run", "--iteration", "a, b", "--", "true", status=125).stderr


@pytest.mark.parametrize("demangle", [[], ["--demangle"]], ids=["mangled", "signatures"])
def test_functions_of_the_standard_library_can_be_pasted(demangle):
    library = system_library("libstdc++.so")
    listing = run([require_program("nm", "binutils"), "--dynamic", "--defined-only", *demangle, library]).stdout
    lines = re.findall(r"(?m)^\w+ [TW] .*", listing)[::3]
    assert len(lines) > 1000
    policy = write_policy("policy.toml", {"function": lines, "place": "default"})
    assert re.findall(r".*matches nothing", memplace("check", policy, "--binary", library).stdout) == []


def test_check_warns_of_a_hidden_rule():
    rules = [{"name": "all", "function": "shop::*"}, {"name": "one", "function": "shop::stock()"}]
    rules = [rule | {"place": "default"} for rule in rules]
    (warning,) = memplace("check", write_policy("policy.toml", *rules)).messages
    assert 'policy.toml:8: warning: rule "one" is hidden by "all" (line 3)' in warning
    assert memplace("check", write_policy("policy.toml", *reversed(rules))).messages == []


def test_an_absent_node_comes_with_a_suggestion():
    policy = write_policy("policy.toml", {"place": "bind", "nodes": [999]})
    for result in memplace("check", policy, status=2), run(placed(["true"], policy, strict=True), status=125):
        assert re.search(r"policy.toml:3: .*; choose among this machine's nodes \(\d", result.stderr)
