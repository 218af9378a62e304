"""Shells, compilers, interpreters and real codes have the same output and exit status under memplace."""

import pytest

from harness.commands import preloaded
from harness.paths import ALLOCATORS, ROOT
from support.hazards import HAZARDS
from support.modes import MODES, assert_unchanged, under
from support.needs import app, require_allocator, require_program

PYTHON = """
import hashlib, json, multiprocessing, subprocess, threading
records = [{"id": i, "text": "x" * (i % 700)} for i in range(20000)]
thread = threading.Thread(target=lambda: print(hashlib.sha1(json.dumps(records).encode()).hexdigest()))
thread.start(); thread.join()
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(len, [b"y" * 3000000, b"z" * 10]))
print(subprocess.check_output(["echo", "child"]))
"""
NUMPY = """
import numpy
u = numpy.arange(1e6)
for _ in range(5): u = (numpy.roll(u, 1) + u) / 2
print(u.sum(), numpy.zeros(1000000).any())
"""
CXX = '#include <cstdio>\nint main() { try { throw 6; } catch (int n) { std::printf("%d", n * 7); } }'
PERL = 'my %h; $h{$_ % 5000} .= "x" x ($_ % 90) for 1..100000; print length(join "", values %h), `echo child`'
LAMMPS = f"sed 's/0 40/0 8/g' '{ROOT}/test-apps/applications/lj.in' | lmp -log none | grep -A3 '^Step'"

# The program that each needs, its command and its exit status.
PROGRAMS = {
    "pipeline": ("sort", ["sh", "-c", "seq 30000 | sort -r | grep 7 | sed s/7/x/g | gzip | gzip -d | cksum"], 0),
    "bash": ("bash", ["bash", "-c", "a=($(seq 5000)); echo ${#a[@]}; cat <(echo sub); ls /no/such; exit 5"], 5),
    "archive": ("xz", ["sh", "-c", "seq 200000 >n; tar -c n | xz -1 -T2 | xz -d | tar -xO | awk 'END {print NR}'"], 0),
    "compiler": ("g++", ["sh", "-c", 'echo "$0" | g++ -O2 -x c++ - && ./a.out && cksum a.out', CXX], 0),
    "perl": ("perl", ["perl", "-e", PERL], 0),
    "python": ("/usr/bin/python3", ["env", "PYTHONMALLOC=malloc", "/usr/bin/python3", "-c", PYTHON], 0),
    "numpy": ("/usr/bin/f2py3", ["/usr/bin/python3", "-c", NUMPY], 0),
    "lammps": ("lmp", ["sh", "-c", LAMMPS], 0),
}
WORKLOADS = {
    "xs-lookup": ["--size", "tiny", "--batches", "3"],
    "pic": ["--size", "tiny", "--steps", "3"],
}


def workload(name):
    return ["env", "OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive", app(name), *WORKLOADS[name]]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, mode, way):
    needed, command, status = PROGRAMS[name]
    require_program(needed, "in tools/packages/test.txt")
    assert assert_unchanged(under(mode, command, way=way), command, status=status).stdout


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload(name, mode, way):
    assert_unchanged(under(mode, workload(name), way=way), workload(name))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["early constructor", "producer and consumer", "pic"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_stacks_on_another_allocator(allocator, name, mode):
    above = [require_allocator(allocator)]
    command = HAZARDS[name].command if name in HAZARDS else workload(name)
    assert_unchanged(under(mode, command, above=above), preloaded(command, above))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc"])  # Debian's mimalloc aborts, with or without us
def test_another_allocators_new_still_throws(allocator, mode):
    above, command = [require_allocator(allocator)], HAZARDS["impossible new"].command
    assert_unchanged(under(mode, command, above=above), preloaded(command, above))


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_unmatched_blocks_come_from_the_next_allocator(allocator, way):
    """Allocators differ in how they round a size up."""
    script = """
from ctypes import *
c = CDLL(None)
c.malloc.restype = c_void_p
print([c.malloc_usable_size(c_void_p(c.malloc(size))) for size in (1, 33, 1100, 9000)])
"""
    above, command = [require_allocator(allocator)], [require_program("/usr/bin/python3", "python3"), "-c", script]
    stacked = assert_unchanged(under("built-in", command, way=way, above=above), preloaded(command, above))
    assert stacked.stdout != assert_unchanged(under("built-in", command, way=way), command).stdout
