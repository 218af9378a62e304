"""The share of accesses that DRAM serves under a budget, against first touch, interleaving and the kernel's tiering."""

import json
import shlex
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import BenchmarkError
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, clean_environment, placed, words
from harness.paths import BUILD, MEMPLACE, ROOT, TEST_BIN
from harness.policies import read_rules, write_policy

MIB = 1 << 20
BUDGETS = (10, 25, 50)
SLOW_ONLY, FIRST_TOUCH, INTERLEAVE = "slow tier only", "first touch", "numactl --interleave"
KERNEL, OURS, AUTO = "kernel tiering", "memplace", "memplace --auto"
# Nanoseconds for a sequential read, as the WarpX-PM paper gives them for Optane and for DRAM.
SLOW_NS, DRAM_NS = 174, 79
# In the folder that the guest shares with the host, a file is not replaced in one step.
LIVE_SUMMARY = "/tmp/summary.json"
WRITE_COST = 3  # its Optane reads 39 GB/s and writes 13


@dataclass(frozen=True)
class Array:
    name: str
    mib: int
    verb: str
    passes: int

    def accesses(self, write_cost: int) -> int:
        """For each cache line, in a round. To write one, the program reads it first."""
        return self.passes * (1 + write_cost * (self.verb == "write"))


# In the order of their allocation, which has nothing to do with their use.
ARRAYS = (
    Array("a", 20, "read", 4),
    Array("b", 64, "write", 1),
    Array("c", 12, "write", 12),
    Array("d", 40, "read", 2),
    Array("e", 8, "read", 40),
    Array("f", 16, "read", 7),
)
HEAP_MIB = sum(array.mib for array in ARRAYS)


def program(rounds: int, scale: int = 1, halfway: Sequence[str] = ()) -> Command:
    """A negative count of rounds is in seconds. With `halfway`, those steps follow, and then as many rounds again."""
    start = [f"new:{array.name}:{array.mib * scale}" for array in ARRAYS]
    one_round = [f"{array.verb}:{array.name}:{array.passes}" for array in ARRAYS]
    loop = [f"loop:{rounds}", *one_round, "end"]
    return [TEST_BIN / "objects", *start, *loop, *([*halfway, *loop] if halfway else []), "show"]


def changing_program(seconds: int) -> Command:
    """Of four equal arrays, one is hot in the first half and another in the second. It shows them every second."""
    halves = [["loop:-1", f"read:{hot}:2", "end", "show"] * seconds for hot in "cd"]
    return [TEST_BIN / "objects", *(f"new:{name}:16" for name in "abcd"), *halves[0], *halves[1]]


def automatic(command: Command, budget: int, folder: Path, summary: str | None = None) -> Command:
    policy = write_policy(folder / f"auto-{budget}.toml", options={"dram_budget": budget})
    return placed(command, policy, auto=True, summary=summary)


def served(in_dram: Mapping[str, float], write_cost: int = 1) -> float:
    """`in_dram` has the share of each array that lies there."""
    weights = {array.name: array.mib * array.accesses(write_cost) for array in ARRAYS}
    return sum(weight * in_dram[name] for name, weight in weights.items()) / sum(weights.values())


def best_static(percent: int, write_cost: int) -> dict[str, float]:
    room, in_dram = HEAP_MIB * percent / 100, {}
    for array in sorted(ARRAYS, key=lambda array: -array.accesses(write_cost)):
        in_dram[array.name] = min(room / array.mib, 1)
        room = max(room - array.mib, 0)
    return in_dram


def output_of(command: Command, folder: Path) -> str:
    done = subprocess.run(
        words(command), cwd=folder, env=clean_environment(), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise BenchmarkError(f"{shlex.join(words(command))[:200]} failed: {done.stderr[-1000:]}")
    return done.stdout


def shares_on(nodes: Sequence[int], output: str) -> dict[str, float]:
    """Of each array, by the kernel's account at the end of the run."""
    shown: dict[str, dict[str, float]] = json.loads(output.splitlines()[-1])
    return {name: sum(sizes.get(str(node), 0) for node in nodes) / sum(sizes.values()) for name, sizes in shown.items()}


def mib_of(shares: Mapping[str, float]) -> float:
    return sum(array.mib * shares[array.name] for array in ARRAYS)


def advised(options: Options, scale: int) -> dict[int, Path]:
    """A policy for each budget, from one profile."""
    output_of(
        [MEMPLACE, "profile", "--access", "-o", "profile", "--", *program(-2 if options.quick else -20, scale)],
        options.scratch,
    )
    policies = {percent: options.scratch / f"{percent}.toml" for percent in BUDGETS}
    for percent, policy in policies.items():
        budget = HEAP_MIB * scale * MIB * percent // 100
        output_of([MEMPLACE, "advise", "profile", "--dram-budget", budget, "-o", policy], options.scratch)
    return policies


def guest_script(policies: Mapping[int, Path], settle: int, folder: Path) -> str:
    """The peers know no budget, so reserved huge pages take away all DRAM but that much."""
    fill = shlex.join(words([TEST_BIN / "objects", f"new:a:{HEAP_MIB}", "show"]))

    def line(name: str, command: Command) -> str:
        return f'{shlex.join(words(command))} >"{name}.$percent.out"'

    script = [
        "set -e",
        "echo never >/sys/kernel/mm/transparent_hugepage/enabled",
        "echo 0 >/proc/sys/kernel/numa_balancing",
        "cd /sys/fs/cgroup; echo +cpuset >cgroup.subtree_control; mkdir job; echo 0,2 >job/cpuset.mems",
        "echo 0 >job/cpuset.cpus; echo $$ >job/cgroup.procs; cd - >/dev/null",
        "balloon=/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages",
        "leave() { echo 140 >$balloon; for try in 1 2 3; do",
        f"""  got=$({fill} | sed -E 's/.*"a": \\{{("0": ([0-9]+))?.*/0\\2/')""",
        "  echo $(($(<$balloon) + (10#$got - $1) / (2 << 20))) >$balloon; done; }",
    ]
    script.append(f"{shlex.join(words(automatic(changing_program(settle // 2), 17 * MIB, folder)))} >changing.out")
    for percent, policy in policies.items():
        steady = program(-settle, halfway=[f"run:cat {LIVE_SUMMARY} >half.{percent}.json"])
        script += [
            f"percent={percent}; echo 0 >$balloon",
            line(OURS, placed(program(1), policy)),
            line(AUTO, automatic(steady, HEAP_MIB * MIB * percent // 100, folder, LIVE_SUMMARY)),
            f"cp {LIVE_SUMMARY} end.{percent}.json",
            line(SLOW_ONLY, ["numactl", "--membind=2", *program(1)]),
            f"leave {HEAP_MIB * MIB * percent // 100}",
            line(FIRST_TOUCH, program(1)),
            line(INTERLEAVE, ["numactl", "--interleave=0,2", *program(1)]),
            "echo 1 >/sys/kernel/mm/numa/demotion_enabled; echo 2 >/proc/sys/kernel/numa_balancing",
            line(KERNEL, program(-settle)),
            "echo 0 >/sys/kernel/mm/numa/demotion_enabled; echo 0 >/proc/sys/kernel/numa_balancing",
        ]
    return "\n".join(script) + "\n"


def in_the_guest(options: Options) -> list[Table]:
    settle = 2 if options.quick else 45
    (options.scratch / "script").write_text(guest_script(advised(options, 1), settle, options.scratch))
    guest: Command = [
        ROOT / "tools/numa-guest",
        "--shape",
        "tiered",
        "--timeout",
        3600,
        "--share",
        ROOT,
        "--share",
        BUILD,
    ]
    output_of([*guest, "--", "bash", "script"], options.scratch)
    return [guest_table(options.scratch, settle), steadiness_table(options.scratch)]


def steadiness_table(folder: Path) -> Table:
    table = Table(
        "Whether --auto settles, and changes its mind (guest)",
        ["Case", "Result", "Target"],
        "The changing program has DRAM for one of its four arrays, and its hot one changes halfway.",
    )
    for percent in BUDGETS:
        half, end = (read_rules(folder / f"{when}.{percent}.json")[-1] for when in ("half", "end"))
        moved = sum(end[key] - half[key] for key in ("moved_in_bytes", "moved_out_bytes", "moved_bytes"))
        table.add(f"Moved in the second half, at {percent}%", f"{moved / MIB / HEAP_MIB:.1%} of the heap", "under 1%")
    shown = (folder / "changing.out").read_text().splitlines()
    hot = [shares_on([0, 1], line)["c" if 2 * index < len(shown) else "d"] for index, line in enumerate(shown)]
    table.add("Served by DRAM, in the changing program", f"{sum(hot) / len(hot):.0%}", "over the best static, 53%")
    return table


def guest_table(folder: Path, settle: int) -> Table:
    table = Table(
        "Accesses served by DRAM (guest)",
        ["Budget", "Placement", "Served by DRAM", f"A write as {WRITE_COST}", "DRAM used, MiB", "Time (estimate)"],
        f"Six arrays, {HEAP_MIB} MiB in all, whose reads and writes are known, by the node of each page at the end. "
        f"The kernel's tiering has had {settle} s to settle, and --auto twice that. memplace runs the policy that "
        "`advise` wrote. The time is "
        f"against all in DRAM, estimated from {DRAM_NS} ns for an access there and {SLOW_NS} ns in the slow tier.",
    )
    for percent in BUDGETS:
        results = {
            name: shares_on([0, 1], (folder / f"{name}.{percent}.out").read_text())
            for name in (SLOW_ONLY, FIRST_TOUCH, INTERLEAVE, KERNEL, OURS, AUTO)
        }
        results["best static (computed)"] = best_static(percent, 1)
        results["best static by write cost (computed)"] = best_static(percent, WRITE_COST)
        for name, shares in results.items():
            plain, weighted = served(shares), served(shares, WRITE_COST)
            estimate = plain + (1 - plain) * SLOW_NS / DRAM_NS
            table.add(
                f"{percent}%", name, f"{plain:.1%}", f"{weighted:.1%}", f"{mib_of(shares):.0f}", f"{estimate:.2f}"
            )
    return table


def on_this_machine(options: Options, dram: Sequence[int], slow: Sequence[int]) -> Table:
    scale = 1 if options.quick else 16  # far beyond the caches
    work = program(1 if options.quick else 5, scale)
    commands: dict[str, Command] = {
        "all in DRAM": work,
        SLOW_ONLY: ["numactl", "--membind", ",".join(map(str, slow)), *work],
        INTERLEAVE: ["numactl", "--interleave", ",".join(map(str, [*dram, *slow])), *work],
        **{f"{OURS}, {percent}%": placed(work, policy) for percent, policy in advised(options, scale).items()},
        **{
            f"{AUTO}, {percent}%": automatic(work, HEAP_MIB * scale * MIB * percent // 100, options.scratch)
            for percent in BUDGETS
        },
    }
    seconds = dict.fromkeys(commands, 0.0)
    outputs = {}
    for _ in range(options.rounds):
        for name, command in commands.items():
            start = time.monotonic()
            outputs[name] = output_of(command, options.scratch)
            seconds[name] += time.monotonic() - start
    table = Table(
        "Accesses served by DRAM (this machine)",
        ["Placement", "Served by DRAM", "DRAM used, MiB", "Time"],
        f"{HEAP_MIB * scale} MiB in all. Wall time against all in DRAM, over {options.rounds} rounds. "
        "First touch and the kernel's tiering are left out, since only root can hold them to a budget.",
    )
    for name, output in outputs.items():
        shares = shares_on(dram, output)
        table.add(
            name,
            f"{served(shares):.1%}",
            f"{scale * mib_of(shares):.0f}",
            f"{seconds[name] / seconds['all in DRAM']:.2f}",
        )
    return table


def run(options: Options) -> Iterator[Table]:
    if not options.wants("accesses served by DRAM"):
        return
    nodes = json.loads(output_of([MEMPLACE, "topology", "--format", "json"], options.scratch))["nodes"]
    dram, slow = ([node["id"] for node in nodes if node["tier"] == tier] for tier in ("dram", "pm"))
    yield from [on_this_machine(options, dram, slow)] if slow else in_the_guest(options)
