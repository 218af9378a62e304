"""Rules take static data and mappings, and leave the program as it was. test_sources_guest.py shows where pages go."""

import json
import os
from pathlib import Path

import pytest

from harness.commands import mpirun, placed, with_variables
from harness.policies import read_rules, write_policy
from support.modes import assert_unchanged
from support.needs import app, require_numa
from support.process import memplace, run
from support.regions import pages_in

MIB = 1 << 20


def taken(command, *rules, **options):
    """Each rule's row in the summary."""
    policy = write_policy("policy.toml", *({"place": "interleave"} | rule for rule in rules))
    run(placed(command, policy, summary="summary.json", **options), env={"LIBRARY": app("liblate_table.so")})
    return read_rules("summary.json")


def counts(command, *rules, **options):
    """How many objects each rule has taken, and how many MiB."""
    return [(row["blocks"], row["bytes"] // MIB) for row in taken(command, *rules, **options)]


def regions(scenario):
    return [app("regions"), scenario]


@pytest.fixture
def files():
    for name, size in [("table.bin", 8), ("other.bin", 1)]:
        Path(name).write_bytes(b"x" * size * MIB)


class TestSelecting:
    def test_a_rule_without_the_keys_takes_only_the_heap(self):
        for scenario in ("statics", "private"):
            assert counts(regions(scenario), {"min_size": "1 MiB"}) == [(0, 0)]

    def test_variables(self, way):
        rules = [
            {"variable": "tab*"},
            {"variable": "constant"},
            {"source": "static", "min_size": "1 MiB", "max_size": "2 MiB"},
        ]
        assert counts(regions("statics"), *rules, way=way) == [(1, 8), (1, 2), (3, 4)]

    def test_fortran(self):
        rules = [{"variable": "/ROD/"}, {"variable": "material::conductivity"}]
        assert counts([app("diffusion"), "pages"], *rules) == [(1, 38), (1, 19)]

    @pytest.mark.parametrize("keys", [{"variable": "plugin::table"}, {"source": "static", "module": "liblate_table"}])
    def test_a_library_each_time_that_it_is_loaded(self, keys):
        assert counts(regions("late-library"), keys) == [(2, 8)]

    def test_a_stripped_program_is_one_object(self):
        assert counts([app("regions_stripped"), "statics"], {"variable": "regions_stripped"}) == [(1, 16)]

    @pytest.mark.parametrize(
        ("scenario", "expected"),
        [("private", (1, 8)), ("remapped", (1, 8)), ("reserved", (1, 65536)), ("stacks-and-code", (1, 1))],
    )
    def test_private_mappings(self, scenario, expected):
        assert counts(regions(scenario), {"source": "mmap", "function": "map_table"}) == [expected]

    def test_a_mapping_that_grows_into_a_rule(self):
        assert counts(regions("remapped"), {"source": "mmap", "min_size": "3 MiB"}) == [(1, 8)]

    def test_shared_memory(self):
        rules = [{"source": ["mmap", "file"]}, {"source": "shared", "function": "*_table"}, {"source": "shared"}]
        assert counts(regions("shared"), *rules) == [(0, 0), (3, 24), (1, 1)]

    @pytest.mark.usefixtures("files")
    @pytest.mark.parametrize("pattern", ["t*.bin", "{folder.name}/table.bin", "{folder}/table.*"])
    def test_files(self, pattern):
        named = {"mapped_file": pattern.format(folder=Path.cwd())}
        assert counts(regions("files"), named, {"source": "file"}) == [(1, 8), (1, 1)]

    @pytest.mark.usefixtures("files")
    def test_a_file_is_known_by_a_link_that_is_spelled_out(self):
        Path("table.bin").rename("0a1b2c")
        Path("table.bin").symlink_to("0a1b2c")
        assert counts(regions("files"), {"mapped_file": "table.bin"}) == [(1, 8)]

    def test_a_dry_run_only_counts(self):
        (row,) = taken(regions("statics"), {"variable": "table"}, dry_run=True)
        assert (row["blocks"], row["pages_by_node"]) == (1, {})

    def test_windows_but_not_the_segments_of_mpi(self, flavour):
        policy = write_policy(
            "policy.toml",
            {"source": "shared", "function": "make_window", "place": "local"},
            {"source": "shared", "place": "local"},
            {"source": "any", "place": "interleave"},
        )
        run(mpirun(flavour, 2, placed([app(f"windows-{flavour}")], policy, summary="summary.%r.json")), timeout=180)
        for rank in range(2):
            window, others, _ = read_rules(f"summary.{rank}.json")
            assert (window["blocks"], round(window["bytes"] / MIB)) == (1, 4)
            assert (others["blocks"], others["bytes"]) == (1, 4 * MIB)  # the program's own System V segment


class TestTheSummary:
    @pytest.fixture(autouse=True)
    def numa(self):
        require_numa()

    @staticmethod
    def mib(row):
        return sum(row["pages_by_node"].values()) * os.sysconf("SC_PAGESIZE") / MIB

    def test_neighbours_with_one_policy_are_told_apart(self):
        rows = taken(regions("private"), {"source": "mmap", "function": "map_table"}, {"source": "mmap"})
        assert [self.mib(row) for row in rows] == [8, 2]

    @pytest.mark.usefixtures("files")
    def test_a_file_is_counted_before_it_is_unmapped(self):
        assert [self.mib(row) for row in taken(regions("files"), {"mapped_file": "table.bin"})] == [8]

    def test_the_rest_has_a_row(self):
        policy = write_policy("policy.toml", {"variable": "left", "place": "local"}, options={"rest": "interleave"})
        run(placed([app("triad")], policy, summary="summary.json"))
        summary = json.loads(Path("summary.json").read_text())
        assert summary["rest"]["requested"] == summary["rest"]["effective"] == "interleave"
        assert self.mib(summary["rules"][0]) == pytest.approx(32, abs=0.2)
        assert 64 <= self.mib(summary["rest"]) < 72


ANY = {"source": "any", "place": "interleave"}
HABITS = {
    "remaps": ANY,
    "remaps under a budget": {"source": "mmap", "place": "dram", "budget": "4 MiB", "spill": "default"},
    "mistakes": ANY,
    "discards": ANY | {"lock": True},
    "races": ANY | {"function": "*"},
    "look-ups": ANY,
}


@pytest.mark.parametrize("name", HABITS)
def test_the_program_is_unchanged(name):
    command = [app("mapping_habits"), name.split()[0]]
    assert_unchanged(placed(command, write_policy("policy.toml", HABITS[name]), summary="summary.json"), command)


def test_placing_stops_before_the_mappings_run_out():
    require_numa()
    policy = write_policy("policy.toml", ANY | {"source": "mmap", "min_size": 2 * os.sysconf("SC_PAGESIZE")})
    result = run(placed([app("mapping_habits"), "many"], policy))
    if int(Path("/proc/sys/vm/max_map_count").read_text()) < 100_000:
        assert "half of the mappings" in result.stderr


def test_huge_pages_go_where_memory_is_dense():
    if "[madvise]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
        pytest.skip("needs transparent huge pages only on request; the guest has that case too")
    policy = write_policy("policy.toml", {"source": ["static", "mmap"], "huge_pages": True})
    pages = pages_in(run(placed(regions("dense"), policy), timeout=180).stdout)
    assert min(pages["table"].huge_kib, pages["again"].huge_kib) >= 6144
    assert pages["sparse"].share("-") > 0.99


def test_without_such_rules_calls_do_not_come_to_us():
    bindings = run(with_variables({"LD_DEBUG": "bindings"}, placed(regions("holed")))).stderr
    ours = [line for line in bindings.splitlines() if "regions [0] to" in line and "libmemplace" in line]
    assert any("`calloc'" in line for line in ours)
    assert not any("`mmap" in line or "`munmap" in line for line in ours)


def test_check_explains():
    rules = [
        {"variable": ["/rod/", "material::conductivty"], "place": "local"},
        {"source": "any", "place": "replicate"},
    ]
    text = memplace("check", write_policy("policy.toml", *rules), "--binary", app("diffusion")).stdout
    assert "static data of any size -> local" in text
    assert "/rod/, 38.1 MiB" in text
    assert 'did you mean "material::conductivity"?' in text
    assert "left to later rules: shared memory cannot be replicated" in text
