"""Each selector chooses the blocks that it names, and no others."""

import json

import pytest

from harness.commands import placed, profiled
from harness.paths import ROOT
from harness.policies import read_blocks, read_rules, write_policy
from support.needs import app
from support.process import memplace, run

KIB = 1024
# How many blocks each site of probes/sites.cpp allocates.
ORDERS, GROW, STOCK, AUDIT, INDEX, FIRST_LINE, SECOND_LINE, NODES = 1, 2, 4, 8, 16, 32, 64, 12800
LARGE = ORDERS + GROW + STOCK + AUDIT + INDEX + FIRST_LINE + SECOND_LINE


def line(comment):
    lines = (ROOT / "test-apps/probes/sites.cpp").read_text().splitlines()
    return f"sites.cpp:{next(n for n, text in enumerate(lines, start=1) if text.endswith(comment))}"


def taken(*rules, program=("sites",), way="cli", options=None):
    policy = write_policy("policy.toml", *({"place": "local"} | rule for rule in rules), options=options)
    run(placed([app(program[0]), *program[1:]], policy, way=way, summary="summary.json"))
    return read_blocks("summary.json")


def reported_site(function):
    sites = json.loads(memplace("report", "profile", "--format", "json").stdout)["sites"]
    return next(site for site in sites if function in json.dumps(site["stack"]))


CHOICES = [
    ({"function": "shop::Orders::grow"}, GROW),
    ({"function": "shop::Orders::Orders"}, ORDERS),
    ({"function": "shop::Orders::*"}, ORDERS + GROW),
    ({"function": "shop::stock<double>"}, STOCK),
    ({"function": "shop::stock"}, STOCK),
    ({"function": "*::audit"}, AUDIT),
    ({"function": "shop::*"}, ORDERS + GROW + STOCK + AUDIT),
    ({"function": "make_index"}, INDEX),
    ({"function": "make_ind?x"}, INDEX),
    ({"function": "make_ind"}, 0),
    ({"function": "grow"}, 0),
    ({"function": "make_nodes"}, NODES),
    ({"function": "marked_block"}, AUDIT + INDEX + NODES),
    ({"function": "main"}, LARGE + NODES),
    ({"function": ["make_index", "shop::stock"]}, INDEX + STOCK),
    ({"module": "sites", "min_size": "90 KiB"}, LARGE),
    ({"module": "sit*", "max_size": 48, "function": "make_*"}, NODES),
    ({"module": ["libnone.so", "libstdc++.so*"], "function": "make_*"}, 0),
    ({"module": "libnone.so"}, 0),
    ({"file": "sites.cpp"}, LARGE + NODES),
    ({"file": "common.c"}, AUDIT + INDEX + NODES),
    ({"file": line("first line")}, FIRST_LINE),
    ({"file": line("second line")}, SECOND_LINE),
    ({"file": [line("first line"), line("second line")]}, FIRST_LINE + SECOND_LINE),
    ({"file": "ites.cpp"}, 0),
    ({"file": "common.c", "function": "shop::*"}, AUDIT),
    ({"min_size": 100 * KIB}, LARGE),
    ({"min_size": 100 * KIB + 1}, LARGE - ORDERS),
    ({"min_size": "200 KiB", "max_size": "300 KiB"}, GROW + STOCK),
    ({"min_size": "200 KiB", "max_size": 300 * KIB - 1}, GROW),
    ({"min_size": "0.5 MB"}, FIRST_LINE + SECOND_LINE),
    ({"function": "marked_block", "min_size": 49}, AUDIT + INDEX),
]


@pytest.mark.parametrize(("selector", "blocks"), CHOICES, ids=[json.dumps(selector) for selector, _ in CHOICES])
def test_selector(selector, blocks, way):
    assert taken(selector, way=way) == [blocks]


def test_the_first_rule_that_matches_wins():
    rules = [{"function": "shop::Orders::grow"}, {"function": "shop::*"}, {"min_size": "90 KiB"}, {"function": "main"}]
    assert taken(*rules) == [GROW, ORDERS + STOCK + AUDIT, INDEX + FIRST_LINE + SECOND_LINE, NODES]


@pytest.mark.parametrize(("outer", "blocks"), [("make_index", INDEX), ("*::audit", AUDIT)])
def test_a_rule_for_a_callee_leaves_its_callers_to_earlier_rules(outer, blocks):
    assert taken({"function": outer}, {"function": "marked_block"}) == [blocks, AUDIT + INDEX + NODES - blocks]


def test_default_hides_blocks_from_later_rules():
    assert taken({"function": "make_both", "place": "default"}, {"min_size": "90 KiB"})[1] == LARGE - 96


def test_bytes_are_those_asked_for():
    taken({"function": "make_index"}, {"function": "make_nodes"})
    assert [rule["bytes"] for rule in read_rules("summary.json")] == [INDEX * 400 * KIB, NODES * 48]


def test_module_names_a_library_that_is_loaded_late(way):
    program = ("plugin_host", app("libfirst_named.so"), app("libother_named.so"))
    assert taken({"module": "libother_named.so", "min_size": "1 MiB"}, program=program, way=way) == [10]


def test_site_from_a_report(way):
    run(profiled([app("sites")], "profile"))
    assert taken({"site": reported_site("make_index")["id"]}, way=way) == [INDEX]


def test_a_site_from_another_build_is_reported():
    run(profiled([app("where"), "large"], "profile"))
    rule = {"name": "stale", "site": reported_site("make_table")["id"], "place": "local"}
    result = run(placed([app("sites")], write_policy("policy.toml", rule), summary="summary.json"))
    assert read_blocks("summary.json") == [0]
    assert len(result.messages) == 1 and "stale" in result.messages[0]


def test_a_block_that_grows_into_a_rule_moves_there(way):
    assert taken({"min_size": "10 MiB"}, program=("where", "grown"), way=way) == [1]


def test_a_block_that_grows_passes_from_rule_to_rule():
    rules = [{"min_size": "3 MiB", "max_size": "5 MiB"}, {"min_size": "7 MiB", "max_size": "9 MiB"}]
    assert taken(*rules, program=("where", "grown")) == [1, 1]


def test_a_block_that_other_code_resizes_does_not_fall_to_a_later_rule():
    rules = [{"function": "make_table"}, {"min_size": "1 MiB"}]
    assert taken(*rules, program=("footprint", "resized-elsewhere")) == [2, 0]


LIFETIME_RULES = [{"lifetime": kind, "min_size": "1 MiB"} for kind in ("short", "long")]


def test_lifetimes_from_a_profile_hold_from_the_first_block(way):
    run(profiled([app("where"), "lifetimes"], "profile"))
    assert taken(*LIFETIME_RULES, program=("where", "lifetimes"), way=way, options={"profile": "profile"}) == [40, 1]


def test_lifetimes_are_learned_early_in_the_run(way):
    short, long = taken(*LIFETIME_RULES, program=("where", "lifetimes"), way=way)
    assert short >= 30 and long >= 2 and short + long == 41


def test_blocks_that_outlive_the_stated_time_are_long():
    options = {"short_lifetime": "1 us"}
    assert taken(*LIFETIME_RULES, program=("where", "lifetimes"), options=options) == [0, 41]
