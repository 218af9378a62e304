"""The time that memplace adds to the start of a process."""

import statistics
from collections.abc import Iterator

from benchmarks.measure import compare
from benchmarks.ratio import margin_of_mean
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import WAYS, Command, placed, profiled, with_variables
from harness.paths import TEST_BIN
from harness.policies import write_policy

TARGET_MS = 15


def run(options: Options) -> Iterator[Table]:
    program: Command = [TEST_BIN / "malloc_loop", 1, 100]
    policy = write_policy(options.scratch / "policy.toml", {"function": "allocate_nodes", "place": "interleave"})
    # Each command, and the one that starts the program in the same way without memplace.
    cases: dict[str, tuple[Command, Command]] = {}
    for way in WAYS:
        plain = with_variables({}, program) if way == "preload" else program
        cases[f"built-in policy, {way}"] = placed(program, way=way), plain
        cases[f"function rule, {way}"] = placed(program, policy, way=way), plain
        cases[f"function rule and summary, {way}"] = placed(program, policy, way=way, summary="summary.json"), plain
        cases[f"profile, {way}"] = profiled(program, f"profile-{way}-%p", way=way), plain

    rounds = 5 * options.rounds
    table = Table(
        "Start-up",
        ["Case", "Added, ms", "Added page faults", "Target, ms"],
        f"Wall time of a program that ends at once, less that without memplace; means of {rounds} rounds.",
    )
    for name, commands in cases.items():
        if not options.wants(name):
            continue
        pairs = list(zip(*compare(dict(enumerate(commands)), rounds, options.scratch).values(), strict=True))
        added = [1000 * (ours.seconds - bare.seconds) for ours, bare in pairs]
        mean, margin = statistics.fmean(added), margin_of_mean(added)
        faults = statistics.median(ours.page_faults - bare.page_faults for ours, bare in pairs)
        table.add(name, f"{mean:.1f} ({mean - margin:.1f} to {mean + margin:.1f})", f"{faults:.0f}", TARGET_MS)
    yield table
