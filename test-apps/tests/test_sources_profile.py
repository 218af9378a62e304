"""Profiles, reports and advice cover static data and mappings."""

from pathlib import Path

import pytest

from harness.commands import placed, profiled
from harness.policies import read_rules
from support.needs import app
from support.process import memplace, run
from support.reports import advise, report

MIB = 1 << 20


def profile_of(*command, **options):
    run(profiled(command, "profile", **options))
    return report()


def mib_by(key, found):
    return {site[key]: round(site["peak_bytes"] / MIB) for site in found["sites"] if site.get(key)}


def named_share(found):
    resident = found["resident"]
    assert sum(resident["parts"].values()) == pytest.approx(resident["bytes"], abs=16)
    assert resident["bytes"] == pytest.approx(found["processes"][0]["peak_resident_bytes"], rel=0.1)
    return resident["named_bytes"] / resident["bytes"]


def test_static_arrays():
    found = profile_of(app("triad"))
    assert mib_by("variable", found) == {"left": 32, "right": 32, "result": 32}
    assert found["heap_peak_bytes"] < MIB
    assert found["at_peak_bytes"] == pytest.approx(found["peak_bytes"], rel=0.01)
    assert named_share(found) >= 0.95
    assert "96.0 MiB  static data" in memplace("report", "profile").stdout


def test_fortran():
    found = profile_of(app("diffusion"), "pages")
    assert mib_by("variable", found) == {"/rod/": 38, "material::conductivity": 19}
    assert round(found["resident"]["parts"]["heap"] / MIB) == 19
    assert named_share(found) >= 0.95


@pytest.mark.parametrize(("scenario", "touched"), [("holed", 9), ("remapped", 8), ("reserved", 16), ("shared", 16)])
def test_mappings_count_by_what_is_touched(scenario, touched):
    found = profile_of(app("regions"), scenario)
    sites = [site for site in found["sites"] if site["function"] == "map_table"]
    assert {site["source"] for site in sites} == {"shared" if scenario == "shared" else "mmap"}
    assert round(sum(site["peak_bytes"] for site in sites) / MIB) == touched


def test_untouched_data_is_no_peak():
    (table,) = [site for site in profile_of(app("regions"), "private")["sites"] if site.get("variable") == "table"]
    assert (round(table["peak_bytes"] / MIB), round(table["untouched_bytes"] / MIB)) == (0, 8)


def test_files_are_told_apart():
    for name, size in [("table.bin", 8), ("other.bin", 1)]:
        Path(name).write_bytes(b"x" * size * MIB)
    found = mib_by("mapped_file", profile_of(app("regions"), "files"))
    assert found == {str(Path("table.bin").resolve()): 8, str(Path("other.bin").resolve()): 1}


def test_advice_within_a_budget_names_the_variables():
    found = profile_of(app("diffusion"), access=True)
    assert all(site["reads"] > 0 for site in found["sites"] if site.get("variable"))
    rules = advise("--dram-budget", "30MiB")
    assert {rule["variable"] for rule in rules if "variable" in rule} == {"/rod/", "material::conductivity"}
    run(placed([app("diffusion"), "pages"], Path("policy.toml"), summary="summary.json"))
    assert sum(row["bytes"] for row in read_rules("summary.json")) > 76 * MIB


@pytest.mark.parametrize("scenario", ["statics", "reserved", "shared"])
@pytest.mark.parametrize("options", [(), ("--each-object",), ("--dram-budget", "4MiB")], ids=" ".join)
def test_each_advised_rule_matches(scenario, options):
    command = [app("regions"), scenario]
    run(profiled(command, "profile"))
    rules = advise(*options)
    run(placed(command, Path("policy.toml"), summary="summary.json"))
    beyond = [
        row for rule, row in zip(rules, read_rules("summary.json"), strict=True) if {"source", "variable"} & set(rule)
    ]
    assert all(row["matched"] for row in beyond)
    assert beyond or not options
