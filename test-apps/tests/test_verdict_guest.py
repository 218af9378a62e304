"""The verdict and `status` give the figures of a real kernel with two sockets and a slow tier.

CPUs 0 and 1 have DRAM node 0 and beside it node 2; CPUs 2 and 3 have nodes 1 and 3.
"""

import json
import re

import pytest

from harness.commands import placed, with_variables
from harness.paths import MEMPLACE
from harness.policies import write_policy
from support.guest import run_in_guest
from support.needs import app
from support.objects import MIB, rule, shown, status_to
from support.process import memplace


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("verdict")


@pytest.fixture(scope="module")
def results(folder):
    rules = [rule("a", "dram")]
    policy = write_policy(folder / "policy.toml", *rules, options={"dram_budget": "16 MiB"})
    spread = write_policy(folder / "spread.toml", rule("a", "interleave", nodes="0-1"))
    script = [app("objects"), "new:a:24", "show"]

    def rank(number, cpus):
        variables = {"PMI_RANK": number, "PMI_LOCAL_SIZE": 1}
        return with_variables(variables, ["taskset", "-c", cpus, *placed(script, policy, summary="rank.%r.json")])

    plain = ["taskset", "-c", "2", app("objects"), "map:a:24", status_to("live.json", MEMPLACE)]
    commands = {
        "rank 0": rank(0, "0-1"),
        "rank 1": rank(1, "2-3"),
        "bound": ["taskset", "-c", "0", MEMPLACE, "run", "--verbose", "-p", spread, "--", *script],
        "unbound": [MEMPLACE, "run", "--verbose", "-p", spread, "--", *script],
        "plain": plain,
    }
    return run_in_guest(commands, folder, shape="tiered")


def test_ranks_add_up_to_what_the_programs_saw(results, folder):
    seen = {node: size for name in ("rank 0", "rank 1") for node, size in shown(results[name])[0]["a"].items()}
    summaries = sorted(folder.glob("rank.*.json"))
    found = json.loads(memplace("report", *summaries, "--format", "json").stdout)["rules"][0]
    assert {int(node): size / MIB for node, size in found["bytes_by_node"].items()} == pytest.approx(seen, abs=0.2)
    assert (found["fast_share"], found["local_share"]) == pytest.approx((2 / 3, 1), abs=0.01)
    row = r"a +dram +spilled .* 100% +6[67]% .* 33% on each of 0-1 \(dram\), 17% on each of 2-3 \(pm\)"
    assert re.search(row, memplace("report", *summaries).stdout)


def test_the_local_share_is_known_only_for_a_process_that_keeps_to_one_socket(results):
    assert re.search(r"Local +Fast .*\n.* 50% +100% +50% on each of 0-1", results["bound"].expect(0).stderr)
    assert "50% on each of 0-1" in results["unbound"].expect(0).stderr and "Local" not in results["unbound"].stderr


def test_status_of_a_plain_process(results, folder):
    results["plain"].expect(0)
    process = json.loads((folder / "live.json").read_text())["processes"][0]
    assert process["sources"]["mmap"]["bytes_by_node"]["1"] / MIB == pytest.approx(24, abs=0.5)
    assert process["bytes_by_tier"]["dram"] >= 24 * MIB
