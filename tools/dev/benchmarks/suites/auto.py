"""What --auto costs on the host with two nodes pretended, and how local it makes reads in the guest."""

import os
import platform
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import BenchmarkError, compare, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, clean_environment, placed, profiled, with_variables, words
from harness.locality import Job, command_for, outcomes_in
from harness.lookups import lookups
from harness.paths import BUILD, MEMPLACE, ROOT, TEST_BIN
from harness.policies import PRETEND_AUTO, rules_so_far, write_policy

MIB = 1 << 20
TWO_THREADS = {"OMP_NUM_THREADS": 2, "OMP_PROC_BIND": "spread", "OMP_WAIT_POLICY": "passive"}
SCENARIOS = ("serial_fill", "parallel_fill", "cyclic", "boxes", "table", "tally", "positions", "stream_and_chase")
ENDLESS = 10**6


def seconds_until_steered(mib: int, policy: Path, summary: Path) -> tuple[float, float]:
    """Until its first loads are, and until 95% of it has copies."""
    table = with_variables(TWO_THREADS, [TEST_BIN / "known_placement", "table", 60, mib])
    summary.unlink(missing_ok=True)
    start, first = time.monotonic(), 0.0
    with subprocess.Popen(words(placed(table, policy, summary=summary)), env=clean_environment()) as process:
        while process.poll() is None:
            replicas: dict[str, int] = next((rule["replicas"] for rule in rules_so_far(summary)), {})
            if replicas.get("steered_loads") and not first:
                first = time.monotonic() - start
            if first and replicas["sealed_bytes"] >= 0.95 * mib * MIB:
                os.kill(process.pid, signal.SIGKILL)
                return first, time.monotonic() - start
            time.sleep(0.05)
    raise BenchmarkError("the table was never steered")


def on_the_host(options: Options) -> Table:
    table = Table(
        "On the host, with two nodes pretended",
        ["Case", "Result", "Target"],
        "Two threads. The time is from the program's start, and the summary that tells is up to 0.5 s old. The cost "
        "is that of `xs-lookup --method unionized --size large`, as a ratio of wall times to the built-in policy.",
    )
    policy = write_policy(options.scratch / "auto.toml", PRETEND_AUTO)
    if options.wants("host: until steered"):
        mib = 16 if options.quick else 1024
        first, whole = seconds_until_steered(mib, policy, options.scratch / "summary.json")
        table.add(f"Until the first loads of a table of {mib} MiB are steered", f"{first:.1f} s", "")
        table.add("Until all of it is", f"{whole:.1f} s", "5 s")
    if options.wants("host: cost"):
        size, batches = ("tiny", 2) if options.quick else ("large", 1)
        if not options.quick:
            one, three = (measure(with_variables(TWO_THREADS, lookups("unionized", size, n))).seconds for n in (1, 3))
            batches = max(round(2 * (30 - one) / (three - one)), 0) + 1
        plain = with_variables(TWO_THREADS, lookups("unionized", size, batches))
        samples = compare({"built-in": placed(plain), "auto": placed(plain, policy)}, options.rounds)
        if len({sample.stdout for runs in samples.values() for sample in runs}) != 1:
            raise BenchmarkError("xs-lookup gave another result under --auto")
        ours, built_in = ([sample.seconds for sample in samples[name]] for name in ("auto", "built-in"))
        table.add(f"Cost in a run of {built_in[0]:.0f} s", ratio(ours, built_in), "1.03")
    return table


def programs(length: int) -> dict[str, Command]:
    """`length` is in seconds, roughly."""
    return {
        **{name: [TEST_BIN / "known_placement", name, length] for name in SCENARIOS},
        "xs-lookup": lookups("hash", "small", 4 * length),
        "pic": [TEST_BIN / "pic", "--steps", 4 * length],
    }


def advice_for(command: Command, folder: Path) -> Path:
    folder.mkdir()
    measure(["lstopo-no-graphics", "--input", "package:2 numa:1(memory=1GiB) pu:2", folder / "machine.xml"])
    measure(with_variables(TWO_THREADS, profiled(command, folder / "profile", access=True)))
    measure([MEMPLACE, "advise", folder / "profile", "--machine", folder / "machine.xml", "-o", folder / "policy.toml"])
    return folder / "policy.toml"


def in_guest(options: Options) -> Table:
    settle = 1 if options.quick else 15
    table = Table(
        "In the guest: local reads once settled",
        ["Program", "First touch", "The kernel's balancing", "Advised", "--auto"],
        f"A thread on each socket, after {settle} s. Reads are sampled from outside with ptrace, and each page's node "
        "is the kernel's answer. The target is within 5 points of the advice, and never behind the other two.",
    )
    names = [name for name in list(programs(1))[: 1 if options.quick else None] if options.wants(f"guest: {name}")]
    if not names or platform.machine() != "x86_64":
        return table
    variables = TWO_THREADS | {"MALLOC_MMAP_THRESHOLD_": 65536}
    jobs: list[Job] = []
    for name in names:
        command, advice = programs(ENDLESS)[name], advice_for(programs(4)[name], options.scratch / name)
        ways = [command, command, placed(command, advice), placed(command, auto=True)]
        for index, way in enumerate(ways):
            balancing = ["sh", "-c", f'echo {int(index == 1)} >/proc/sys/kernel/numa_balancing; exec "$@"', "sh"]
            line, watcher = [*balancing, *with_variables(variables, way)], str(TEST_BIN / "watch-reads")
            wait, reads = (1 if index == 0 else settle), (20 if options.quick else 300)
            jobs.append(Job(watcher, line, Path(str(command[0])).name, 2, wait, reads, finish=False))
    guest: Command = [ROOT / "tools/numa-guest", "--timeout", "3600", "--share", ROOT, "--share", BUILD, "--"]
    output = measure([*guest, *command_for(jobs, options.scratch / "jobs.json")], options.scratch, timeout=4000).stdout
    shares = [f"{outcome.share:.0%}" if outcome.by_node else "none sampled" for outcome in outcomes_in(output)]
    for index, name in enumerate(names):
        table.add(name, *shares[4 * index : 4 * index + 4])
    return table


def run(options: Options) -> Iterator[Table]:
    yield on_the_host(options)
    yield in_guest(options)
