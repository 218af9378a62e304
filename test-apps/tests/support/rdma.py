"""Runs reused_buffers on two ranks over the guest's RDMA device, in each way that memplace handles pages."""

import json
from dataclasses import dataclass
from pathlib import Path

from harness.commands import placed, profiled
from harness.policies import REPLICATE_ALL, read_rules, write_policy
from support.guest import mpirun_over_rdma, run_in_guest
from support.needs import app, require_mpi
from support.process import Result

POLICIES = {
    "local": ({"min_size": "32 KiB", "place": "local"}, {}),
    "budget": ({"min_size": "32 KiB", "place": "dram"}, {"dram_budget": "32 MiB"}),
    "replicate": (REPLICATE_ALL, {}),
}
MODES = ["plain", "built-in", *POLICIES, "access"]


@dataclass(frozen=True)
class Exchange:
    mode: str
    result: Result
    output: Path  # the summary, or the profile's folder

    def assert_right(self, case):
        found = {each["case"]: each for each in map(json.loads, self.result.expect(0).stdout.splitlines())}[case]
        assert found["wrong"] == 0, found
        assert found["messages"] > 0 and found["pinned_kib"] > 0, "the messages did not go through the device"
        assert found["reused"] > 0, "no address came back, so the cache was not put to the test"

    def assert_memplace_acted(self):
        if self.mode == "access":
            assert len(list(self.output.glob("reused_buffers.*.heap"))) == 2
        else:
            assert sum(rule["blocks"] - rule["unplaced_blocks"] for rule in read_rules(self.output)) > 0


def _under(mode, command, output):
    if mode == "plain":
        return command
    if mode == "access":
        return profiled(command, output, access=True)
    policy = None
    if mode in POLICIES:
        rule, options = POLICIES[mode]
        policy = write_policy(f"{output}.toml", rule, options=options)
    return placed(command, policy, summary=output)


def exchange(modes, cases, folder):
    """Returns {mode: Exchange}, from one boot. The guest has slow nodes, so that a budget spills."""
    require_mpi("mpich")
    commands = {
        mode: mpirun_over_rdma(2, _under(mode, [app("reused_buffers"), *cases], folder / mode)) for mode in modes
    }
    results = run_in_guest(commands, folder, shape="tiered", rdma=True, timeout=900)
    return {mode: Exchange(mode, results[mode], folder / mode) for mode in modes}
