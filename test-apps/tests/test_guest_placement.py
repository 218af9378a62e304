"""Pages land where their rule says, by the account of a real multi-node kernel.

In the tiered guest, CPUs 0 and 1 have DRAM node 0 and slow node 2; CPUs 2 and 3 have DRAM node 1 and slow node 3.
Each shape boots once, and runs all of its cases.
"""

import itertools
import json
import re
import shlex
from collections import Counter

import pytest

from harness.commands import WAYS, mpirun, placed, preloaded, profiled, with_variables, words
from harness.paths import MEMPLACE, PRELOAD, ROOT
from harness.policies import read_rules, write_policy
from support.guest import run_in_guest
from support.needs import app, require_mpi, require_program
from support.process import memplace


def table(place, **keys):
    return {"function": "make_table", "place": place, **keys}


def other(place, **keys):
    return table(place, function="make_other", **keys)


def case(scenario, rules, expected, *, cpu=0, way="cli", **policy):
    """`expected` gives each object's node, or its nodes' shares."""
    return {"scenario": scenario, "rules": rules, "expected": expected, "cpu": cpu, "way": way, "policy": policy}


FAMILY = ["posix_memalign", "calloc", "realloc", "reallocarray", "aligned_alloc", "memalign", "valloc", "pvalloc"]
HBM = {"dram": [0, 1], "hbm": [2, 3], "pm": []}
HALVES = {0: 1 / 2, 1: 1 / 2}

TIERED = {
    "default": case("large", [table("default"), {"place": "pm"}], {"table": 0, "other": 2}),
    "local": case("large", [table("local")], {"table": 1}, cpu=2),
    "dram": case("large", [table("dram")], {"table": 1}, cpu=3),
    "pm": case("large", [table("pm")], {"table": 2, "other": 0}),
    "pm from the other socket": case("large", [table("pm")], {"table": 3, "other": 1}, cpu=2),
    "hbm": case("large", [table("hbm")], {"table": 3}, cpu=2, tiers=HBM),
    "dram overridden": case("large", [table("dram")], {"table": 2}, tiers={"dram": [2, 3], "pm": [0, 1]}),
    "absent hbm": case("large", [table("hbm")], {"table": 1}, cpu=2),
    "bind": case("large", [table("bind", nodes=[3]), other("bind", nodes="1")], {"table": 3, "other": 1}),
    "bind to a tier": case("large", [table("bind", nodes="pm")], {"table": 3}, cpu=2),
    "bind to a partly absent set": case("large", [table("bind", nodes=[1, 9])], {"table": 1}),
    "interleave": case("large", [table("interleave", nodes="0-3")], {"table": dict.fromkeys(range(4), 1 / 4)}),
    "interleave a tier": case("large", [table("interleave", nodes="pm")], {"table": {2: 1 / 2, 3: 1 / 2}}),
    "weights": case("large", [table("interleave", nodes=[1, 2], weights=[3, 1])], {"table": {1: 3 / 4, 2: 1 / 4}}),
    "weights out of order": case(
        "large", [table("interleave", nodes=[3, 0], weights=[2, 1])], {"table": {3: 2 / 3, 0: 1 / 3}}
    ),
    "block": case("large", [table("block", nodes=[1, 2, 3])], {"table": dict.fromkeys([1, 2, 3], 1 / 3)}),
    "pool": case("lifetimes", [table("pool", function="make_temporary", nodes=[3])], {"temporary": 3, "table": 0}),
    "pool on a tier": case("large", [table("pool", nodes="pm")], {"table": 2}),
    "huge pages": case("large", [table("pm", huge_pages="always")], {"table": 2}),
    "no huge pages": case("large", [table("pm", huge_pages=False)], {"table": 2}),
    "no reserved pages": case("large", [table("pm", huge_pages="1 GiB")], {"table": 2}),
    "lock": case("large", [table("pm", lock=True)], {"table": 2}),
    "small blocks interleaved": case(
        "twins", [table("interleave", nodes=[0, 1], huge_pages=False)], {"small tables": HALVES, "small others": 0}
    ),
    **{
        f"equal sizes through one wrapper, {way}": case(
            "twins",
            [table("bind", nodes=[1]), other("pm")],
            {"table": 1, "other": 2, "small tables": 1, "small others": 2},
            way=way,
        )
        for way in WAYS
    },
    "small blocks among unmatched ones": case("twins", [table("pm")], {"small tables": 2, "small others": 0}),
    "every allocating function": case("family", [table("pm", function="family")], dict.fromkeys(FAMILY, 2)),
    "grown by realloc": case("grown", [{"min_size": "1 MiB", "place": "pm"}], {"grown": 2}),
    "grown into a block rule": case(
        "grown", [{"min_size": "1 MiB", "place": "block", "nodes": [0, 1]}], {"grown": HALVES}
    ),
    **{
        f"{scenario}, {place}": case(
            scenario, [table(place)], {f"{kind} {socket}": first + socket for kind in kinds for socket in (0, 1)}
        )
        for place, first in [("local", 0), ("dram", 0), ("pm", 2)]
        for scenario, kinds in [
            ("sockets", ["large", "small"]),
            ("successors", ["large", "small"]),
            ("shared", ["half"]),
            ("shared-again", ["half"]),
        ]
    },
    "lifetime with no profile": case(
        "lifetimes",
        [{"lifetime": "short", "place": "bind", "nodes": [1]}, {"lifetime": "long", "place": "pm"}],
        {"temporary": 1, "table": 2},
        options={"short_lifetime": "5 s"},
    ),
}

MEMORYLESS = {
    "local": case("large", [table("local")], {"table": 0}, cpu=2),
    "dram": case("large", [table("dram")], {"table": 0}, cpu=2),
    "pm": case("sockets", [table("pm")], {"large 0": 2, "small 0": 2, "large 1": 3, "small 1": 3}),
    # The node nearest to node 1 is its own slow one.
    "bind to the empty node": case("large", [table("bind", nodes=[1])], {"table": 3}, cpu=2),
}


def where(scenario, cpu=0):
    return ["taskset", "-c", cpu, app("where"), scenario]


def shell(script, command):
    return ["sh", "-ec", script, "sh", *command]


def commands_of(cases, folder):
    commands = {}
    for name, each in cases.items():
        policy = write_policy(folder / f"{name}.toml", *each["rules"], **each["policy"])
        command = placed([app("where"), each["scenario"]], policy, way=each["way"], summary=f"{name}.json")
        commands[name] = ["taskset", "-c", each["cpu"], *command]
    return commands


def special_commands(folder):
    pm = write_policy(folder / "pm.toml", table("pm"))
    reserved = write_policy(folder / "reserved.toml", table("bind", nodes=[1], huge_pages="2 MiB"))
    locked = write_policy(folder / "locked.toml", table("pm", lock=True))
    dram = write_policy(folder / "dram.toml", table("dram"))
    pool = "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages"
    # The build may lie where only root can read.
    copy = f"""mkdir -p /tmp/user/bin /tmp/user/lib; cd /tmp/user
        cp {shlex.join(words([MEMPLACE, app("where")]))} bin; cp {shlex.quote(str(PRELOAD))} lib
        cp {shlex.join(words([pm, locked]))} .; cp bin/where setuid; chmod -R a+rX .; chmod u+s setuid"""
    nobody = 'cd /tmp/user; ulimit -l 1024; exec setpriv --reuid 65534 --regid 65534 --clear-groups taskset -c 2 "$@"'
    cpuset = """cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir job; echo 0,2 >job/cpuset.mems
        echo $$ >job/cgroup.procs; exec "$@" """
    remote = ["numactl", "--cpunodebind", 1, "--membind", 0, app("known_access"), 2]
    small_disk = 'mkdir /tmp/small; mount -t tmpfs -o size=300k tmpfs /tmp/small; "$@"; cp -r /tmp/small full-disk'
    return {
        "no preload": where("large", 2),
        "dry run": placed(where("large"), pm, dry_run=True),
        "built-in, shared": placed(where("shared")),
        "built-in, successors": placed(where("successors")),
        "reserved pages": shell(f'echo 20 >{pool}; "$@"; echo 0 >{pool}', placed(where("large"), reserved)),
        "too few reserved pages": shell(f'echo 2 >{pool}; "$@"; echo 0 >{pool}', placed(where("large"), reserved)),
        "copy": shell(copy, []),
        "user, cli": shell(nobody, ["bin/memplace", "run", "-p", pm.name, "--", "bin/where", "twins"]),
        "user, preload": shell(
            nobody, preloaded(["bin/where", "twins"], ["/tmp/user/lib/libmemplace.so"], MEMPLACE_POLICY=pm.name)
        ),
        "user, lock": shell(nobody, ["bin/memplace", "run", "-p", locked.name, "--", "bin/where", "large"]),
        "setuid": shell(nobody, ["bin/memplace", "run", "-p", pm.name, "--", "./setuid", "large"]),
        "under numactl": ["numactl", "--interleave", "2,3", *placed(where("large", 2), dram)],
        "cpuset": shell(cpuset, placed(where("large", 2), pm)),
        "remote accesses": profiled(remote, "accesses", access=True),
        "shared folder": profiled([app("footprint"), "killed-later"], "on-9p"),
        "full disk": shell(small_disk, profiled([app("churn")], "/tmp/small", exact=True)),
    }


def mpi_commands(folder):
    rules = [table("pm", ranks=[1]), table("bind", nodes=[1])]
    ranks = shell(
        'exec "$@" >"rank-${PMI_RANK}.out"', placed(where("large"), write_policy(folder / "ranks.toml", *rules))
    )
    require_mpi("mpich")
    return {"ranks": mpirun("mpich", 2, ranks)}


def lammps_command(folder):
    text = (ROOT / "test-apps/applications/lj.in").read_text()
    (folder / "lj.in").write_text(text.replace("0 40", "0 16").replace("run 20", "run 1"))
    rules = [
        {"function": "LAMMPS_NS::MyPage::allocate", "place": "pm"},
        {"function": "LAMMPS_NS::Memory::*", "place": "bind", "nodes": [1]},
    ]
    lammps = ["taskset", "-c", 0, require_program("lmp", "lammps"), "-log", "none", "-in", "lj.in"]
    policy = write_policy(folder / "lammps.toml", *rules)
    command = preloaded(lammps, [app("libobserver.so"), PRELOAD], MEMPLACE_POLICY=policy)
    return with_variables({"OMPI_MCA_ess_singleton_isolated": 1}, command)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tiered")


@pytest.fixture(scope="module")
def tiered(folder):
    commands = commands_of(TIERED, folder) | special_commands(folder) | mpi_commands(folder)
    return run_in_guest(commands | {"lammps": lammps_command(folder)}, folder, shape="tiered", timeout=120)


@pytest.fixture(scope="module")
def memoryless(tmp_path_factory):
    folder = tmp_path_factory.mktemp("memoryless")
    commands = commands_of(MEMORYLESS, folder)
    # The node that is filled holds nothing of the guest's kernel.
    for name, slow_nodes in {"full tier": [2], "full node": [2, 3]}.items():
        policy = write_policy(folder / f"{name}.toml", table("pm"), tiers={"dram": [0], "pm": slow_nodes})
        fill = placed([app("footprint"), "half-a-gib"], policy, summary="/tmp/full.json")
        commands[name] = shell('taskset -c 0 "$@" >/dev/null && cat /tmp/full.json', fill)
    return run_in_guest(commands, folder, shape="memoryless", timeout=120)


def parse(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def objects(result):
    return {found["name"]: found for found in parse(result.expect(0).stdout)}


def assert_on(pages, shares):
    """At least 99% of the pages are where they belong."""
    shares = shares if isinstance(shares, dict) else {shares: 1}
    counts = Counter(pages)
    right = sum(min(counts[str(node)], share * len(pages)) for node, share in shares.items())
    assert right >= 0.99 * len(pages) > 0, f"wanted {shares}, found {dict(counts)}"


def assert_placed(result, expected):
    for name, shares in expected.items():
        assert_on(objects(result)[name]["pages"], shares)


def runs(pages):
    return [int(node) for node, _ in itertools.groupby(pages)]


@pytest.mark.parametrize("name", TIERED)
def test_placement(name, tiered):
    assert_placed(tiered[name], TIERED[name]["expected"])
    degraded = "absent" in name or name == "no reserved pages"
    assert len(tiered[name].messages) == (1 if degraded else 0), tiered[name].stderr


@pytest.mark.parametrize("name", MEMORYLESS)
def test_threads_on_a_node_without_memory(name, memoryless):
    assert_placed(memoryless[name], MEMORYLESS[name]["expected"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("no preload", {"table": 1, "other": 1}),
        ("dry run", {"table": 0}),
        ("built-in, shared", {"half 0": 0, "half 1": 1}),
        ("built-in, successors", {"large 0": 0, "large 1": 1}),
        ("user, cli", {"table": 3, "small tables": 3, "other": 1}),
        ("user, preload", {"table": 3, "small tables": 3, "other": 1}),
        ("under numactl", {"table": 1}),
        ("cpuset", {"table": 2}),
    ],
)
def test_placement_in_other_settings(name, expected, tiered):
    assert_placed(tiered[name], expected)


def test_block_gives_each_node_one_slice(tiered):
    assert runs(objects(tiered["block"])["table"]["pages"]) == [1, 2, 3]
    assert runs(objects(tiered["grown into a block rule"])["grown"]["pages"]) == [0, 1]


@pytest.mark.parametrize("name", ["interleave", "weights"])
def test_interleave_alternates(name, tiered):
    assert len(runs(objects(tiered[name])["table"]["pages"])) >= 6


def test_transparent_huge_pages(tiered):
    assert objects(tiered["huge pages"])["table"]["huge_kib"] >= 22 * 1024
    assert objects(tiered["no huge pages"])["table"]["huge_kib"] == 0


def test_reserved_huge_pages(tiered):
    assert_placed(tiered["reserved pages"], {"table": 1})
    assert objects(tiered["reserved pages"])["table"]["reserved_kib"] >= 24 * 1024


def test_too_few_reserved_pages_degrade(tiered):
    assert_placed(tiered["too few reserved pages"], {"table": 1})
    assert len(tiered["too few reserved pages"].messages) == 1


def test_lock(tiered):
    assert objects(tiered["lock"])["table"]["locked_kib"] >= 24 * 1024
    assert objects(tiered["pm"])["table"]["locked_kib"] == 0


def test_a_refused_lock_degrades(tiered):
    assert_placed(tiered["user, lock"], {"table": 3})
    assert len(tiered["user, lock"].messages) == 1 and "lock" in tiered["user, lock"].messages[0]


def test_a_setuid_program_is_reported(tiered):
    assert re.search(r"set-?u(ser-)?id", tiered["setuid"].expect(0).stderr.replace("./setuid", ""), re.IGNORECASE)


def test_the_summary_agrees_with_the_kernel(tiered, folder):
    [rule] = read_rules(folder / "weights.json")
    assert rule["pages_by_node"] == pytest.approx(Counter(objects(tiered["weights"])["table"]["pages"]), rel=0.02)


def test_ranks(tiered, folder):
    tiered["ranks"].expect(0)
    for rank, node in enumerate([1, 2]):
        assert_on(parse((folder / f"rank-{rank}.out").read_text())[0]["pages"], node)


def test_a_full_tier_overflows_and_says_so(memoryless):
    [message] = memoryless["full tier"].expect(0).messages
    [rule] = json.loads(memoryless["full tier"].stdout)["rules"]
    assert "full" in message and "full" in rule["reason"]
    assert 0.5 < rule["pages_by_node"]["2"] / sum(rule["pages_by_node"].values()) < 0.99


def test_a_full_node_spills_to_the_rest_of_its_tier_and_is_counted(memoryless):
    [rule] = json.loads(memoryless["full node"].expect(0).stdout)["rules"]
    pages = Counter(rule["pages_by_node"])
    # The DRAM node is nearer than the second slow one, and has room.
    assert pages["2"] > pages["3"] > pages["0"], pages


def test_accesses_from_another_node_are_remote(tiered, folder):
    tiered["remote accesses"].expect(0)
    report = json.loads(memplace("report", folder / "accesses", "--format", "json").stdout)
    busiest = max(report["sites"], key=lambda site: site["reads"])
    assert (busiest["nodes"], busiest["remote_share"]) == ([1], 1)


def test_a_profile_on_a_network_file_system_is_saved_while_the_program_sleeps(tiered, folder):
    tiered["shared folder"].expect(128 + 9)
    report = json.loads(memplace("report", folder / "on-9p", "--format", "json").stdout)
    assert report["partial"] and report["sites"][0]["bytes"] == 10 << 20


def test_a_full_disk_leaves_the_program_running_and_the_profile_readable(tiered, folder):
    assert tiered["full disk"].expect(0).stdout == "done\n" and tiered["full disk"].messages
    assert json.loads(memplace("report", folder / "full-disk", "--format", "json").stdout)["sites"]


@pytest.mark.parametrize(("caller", "node"), [("6MyPage", 2), ("6Memory", 1)])
def test_stripped_lammps(caller, node, tiered):
    """LAMMPS leaves the ends of its arrays untouched, so only the pages that exist count."""
    blocks = [
        found["pages"].replace("-", "") for found in parse(tiered["lammps"].expect(0).stderr) if caller in found["name"]
    ]
    assert sum(map(len, blocks)) > 500
    for pages in filter(None, blocks):
        assert_on(pages, node)
