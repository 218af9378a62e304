"""How cost grows when an input is ten times its usual size."""

import resource
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.measure import interleave, measure
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, placed, profiled
from harness.paths import MEMPLACE, TEST_BIN
from harness.policies import write_policy


def cpu_seconds(command: Command, cwd: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measure(command, cwd)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(options: Options) -> Iterator[Table]:
    def program(stacks: int = 1000, depth: int = 30) -> Command:
        return [TEST_BIN / "scaled", stacks, depth]

    def policy(rules: int = 1, patterns: int = 1) -> Path:
        lists = [[f"solver::*::stage_{rule}_{one}" for one in range(patterns)] for rule in range(rules)]
        lists[-1][-1] = "allocate_by_path"
        keys = [{"function": functions, "place": "pool"} for functions in lists]
        return write_policy(options.scratch / f"{rules}-{patterns}.toml", *keys)

    def reading(subcommand: str, sites: int) -> Command:
        profile = options.scratch / f"{subcommand}-{sites}"
        measure(profiled(program(sites), profile, exact=True))
        return [MEMPLACE, subcommand, profile]

    cases: dict[str, tuple[int, Callable[[int], Command]]] = {
        "check, rules": (20, lambda count: [MEMPLACE, "check", policy(rules=count)]),
        "run, rules": (20, lambda count: placed(program(), policy(rules=count))),
        "run, patterns": (100, lambda count: placed(program(), policy(patterns=count))),
        "run, stack depth": (100, lambda count: placed(program(depth=count), policy())),
        "profile, sites": (1000, lambda count: profiled(program(count), "profile-%p", exact=True)),
        "report, sites": (1000, partial(reading, "report")),
        "advise, sites": (1000, partial(reading, "advise")),
    }
    table = Table(
        "Ten times the usual size",
        ["Command, input", "Usual size", "CPU time, ms", "At ten times, ms", "Ratio"],
        f"The whole command with its program, user and system time; medians of {options.rounds} rounds.",
    )
    for name, (usual, command_for) in cases.items():
        if not options.wants(name):
            continue
        trials = {size: partial(cpu_seconds, command_for(size), options.scratch) for size in (usual, 10 * usual)}
        small, large = (1000 * statistics.median(times) for times in interleave(trials, options.rounds).values())
        table.add(name, usual, f"{small:.0f}", f"{large:.0f}", f"{large / small:.1f}")
    yield table
