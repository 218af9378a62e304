"""Measures from outside, with ptrace and move_pages, how many of a program's table reads are served by the reading
thread's own node. It works the same with any placement, and without memplace.

As a script, which is how the guest runs it, it takes a file with a JSON list of Jobs and prints a list of Outcomes.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

# Reads by this code are the sampler's or the allocator's.
_NOT_THE_PROGRAM = re.compile(r"/(libmemplace|libZydis|libc\.so|libgomp)")
# Where memplace keeps a rule's blocks, and their copies.
_PLACED = range(22 << 40, 85 << 40)
_STEPS_IN_A_LOOK = 1000
_MOST_LOOKS = 200  # a program may read nothing that counts
# In Linux 6.12 each ptrace request otherwise waits for a tick, until the stopped thread has left the run queue.
_QUICK_STEPS = (
    "{ mount -t debugfs none /sys/kernel/debug; echo NO_DELAY_DEQUEUE >/sys/kernel/debug/sched/features; } 2>&-"
)


@dataclass(frozen=True)
class Job:
    watcher: str  # the path of watch-reads
    command: list[str]
    program: str  # the name of the processes to watch, which the command may start indirectly
    threads: int  # watching starts once so many of their threads have each run for `settle` seconds
    settle: float
    reads: int  # looks are repeated until they have sampled that many on nodes 0 and 1 each, or the program ends
    finish: bool = True  # else the program is ended after the last look
    placed_only: bool = False  # else a table is any block that malloc has mapped on its own, too


@dataclass(frozen=True)
class Outcome:
    local: int  # sampled reads
    remote: int
    by_node: dict[str, int]  # the same reads, by the reading thread's node
    memory: int  # PSS of all the watched processes, in bytes
    status: int
    output: str

    @property
    def share(self) -> float:
        return self.local / max(1, self.local + self.remote)


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:  # the process has ended
        return ""


def _processes(first: int, program: str) -> list[Path]:
    # Only its descendants: reading every process's file is slow in the guest.
    family = [Path(f"/proc/{first}")]
    for folder in family:
        family += [Path("/proc", child) for child in _read(folder / "task" / folder.name / "children").split()]
    stats = {folder: _read(folder / "stat") for folder in family}
    return [folder for folder, text in stats.items() if f"({program[:15]})" in text]


def _settled_threads(process: Path, seconds: float) -> int:
    times = (_read(task / "stat").rpartition(")")[2].split()[11:13] for task in process.glob("task/*"))
    return sum(sum(map(int, ticks)) >= seconds * os.sysconf("SC_CLK_TCK") for ticks in times)


def _count_reads(job: Job, mappings: str, lines: str) -> Counter[tuple[int, int]]:
    """Counts table reads by the nodes of the thread and of the page."""
    maps = re.findall(r"^(\w+)-\w+ \S+ \S+ \S+ \S+ *(.*)$", mappings, re.MULTILINE)
    starts = [int(start, 16) for start, _ in maps]
    links = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/node[0-9]*")
    node_of_cpu = {link.parent.name[3:]: int(link.name[4:]) for link in links}
    reads: Counter[tuple[int, int]] = Counter()
    for line in lines.splitlines() if maps else []:
        *addresses, cpu, node = line.split()
        code, data, stack = (bisect(starts, int(address, 16)) - 1 for address in addresses)
        is_mapped_block = not job.placed_only and maps[data][1] == "" and data != stack
        is_table = int(addresses[1], 16) in _PLACED or is_mapped_block
        if is_table and int(node) >= 0 and not _NOT_THE_PROGRAM.search(maps[code][1]):
            reads[node_of_cpu[cpu], int(node)] += 1
    return reads


def _look(job: Job, processes: list[Path]) -> tuple[Counter[tuple[int, int]], int]:
    pss = (re.search(r"^Pss: +(\d+)", _read(process / "smaps_rollup"), re.MULTILINE) for process in processes)
    memory = sum(int(found[1]) << 10 for found in pss if found)
    reads: Counter[tuple[int, int]] = Counter()
    for process in processes:
        mappings = _read(process / "maps")
        with tempfile.TemporaryFile("a+") as lines:  # a pipe would wake us for each line
            subprocess.run([job.watcher, process.name, str(_STEPS_IN_A_LOOK)], stdout=lines, check=False)
            lines.seek(0)
            reads += _count_reads(job, mappings, lines.read())
    return reads, memory


def observe(job: Job) -> Outcome:
    reads: Counter[tuple[int, int]] = Counter()
    by_node: Counter[str] = Counter()
    memory = 0
    with tempfile.TemporaryFile("w+", errors="backslashreplace") as output:
        child = subprocess.Popen(job.command, stdout=output, stderr=output, start_new_session=True)
        looks = 0
        while child.poll() is None and min(by_node["0"], by_node["1"]) < job.reads and looks < _MOST_LOOKS:
            time.sleep(0.2 if reads else 1)
            processes = _processes(child.pid, job.program)
            if not reads and sum(_settled_threads(process, job.settle) for process in processes) < job.threads:
                continue
            seen, memory_now = _look(job, processes)
            looks += 1
            reads += seen
            by_node.update(str(reader) for reader, _ in seen.elements())
            memory = max(memory, memory_now)
        if not job.finish and child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)
        child.wait()
        output.seek(0)
        local = sum(count for (reader, page), count in reads.items() if reader == page)
        return Outcome(local, reads.total() - local, dict(by_node), memory, child.returncode, output.read())


def command_for(jobs: list[Job], file: Path) -> list[str]:
    """For the guest only, whose scheduler it changes."""
    file.write_text(json.dumps([asdict(job) for job in jobs]))
    return ["sh", "-c", f'{_QUICK_STEPS}; exec "$@"', "sh", sys.executable, "-BS", __file__, str(file)]


def outcomes_in(output: str) -> list[Outcome]:
    return [Outcome(**fields) for fields in json.loads(output)]


if __name__ == "__main__":
    print(json.dumps([asdict(observe(Job(**fields))) for fields in json.loads(Path(sys.argv[1]).read_text())]))
