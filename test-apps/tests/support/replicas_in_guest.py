"""What test_replication_guest.py runs on two sockets, whose CPUs are 0-1 and 2-3. It prints what it sees as JSON."""

import ctypes
import json
import os
import sys
from pathlib import Path

sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[3] / "tools/dev")]

from harness.paths import BUILD  # noqa: E402
from harness.tables import MIB, Shell, eventually  # noqa: E402
from harness.threads import for_each_thread  # noqa: E402

SIZE = 16 * MIB
MOVE_PAGES = 279


def on_cpu(cpu):
    return ["taskset", "-c", str(cpu)]


def load(shell, seed, size=SIZE):
    shell("load", 1, size, seed)
    shell.await_sealed(size)


def ranks_and_threads():
    with (
        Shell("a", before=on_cpu(0)) as first,
        Shell("b", before=on_cpu(2)) as second,
        Shell("c", before=on_cpu(1)) as third,
        Shell("d") as roaming,
    ):
        shells = [first, second, third, roaming]
        empty = sum(shell("sum") + shell.pss() for shell in shells)
        for shell in shells:
            load(shell, 1)
        seen = {
            "nodes": [shell("node", 0) for shell in shells[:3]],
            "replicas": [shell.rule["replicas"] for shell in shells],
            "memory": sum(shell.pss() for shell in shells) - empty,
        }
        first("move", 3)
        seen["moved"] = eventually(lambda: len(copies := first.rule["replicas"]["copies"]) == 2 and copies)
        roaming.end()
        return seen | {"pages": roaming.rule["pages_by_node"]}


def cpus_of_threads():
    with Shell() as shell:
        load(shell, 5, SIZE // 8)
        return for_each_thread(shell.pid, lambda task: sorted(os.sched_getaffinity(int(task.name))))


def mapped_file():
    rule = {"mapped_file": "table.bin", "place": "replicate"}
    Path("table.bin").write_bytes(os.urandom(SIZE // 4))
    with Shell("e", rule, before=on_cpu(0)) as first, Shell("f", rule, before=on_cpu(2)) as second:
        for shell in (first, second):
            shell("file", SIZE // 4)
            shell("sum")
            shell.await_sealed(SIZE // 4)
        return [shell("node", 0) for shell in (first, second)]


def outcome(shell, seed, size):
    load(shell, seed, size)
    return {"errors": shell.end(), "rule": shell.rule}


def without_steering():
    with Shell(before=["sh", "-c", 'ulimit -v 4000000 && exec "$@"', "sh"]) as shell:
        return outcome(shell, 2, SIZE)


def limited_to(size):
    group = Path(f"/sys/fs/cgroup/job-{size}")
    (group.parent / "cgroup.subtree_control").write_text("+memory")
    group.mkdir(exist_ok=True)
    (group / "memory.max").write_text(str(size))
    return ["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh"]


def under_a_limit():
    with Shell(before=limited_to(7 * SIZE)) as shell:
        return outcome(shell, 4, 4 * SIZE)


def growing():
    """With the second copy, the later data would not fit. It comes by malloc, and by a mapping that no rule sees."""
    seen = []
    for more in (["load", 1], ["map"]):
        with Shell(before=limited_to(8 * SIZE)) as shell:
            load(shell, 6, 3 * SIZE)
            copies, first_sum = len(shell.rule["replicas"]["copies"]), shell("sum")
            shell(*more, 3 * SIZE, 6)
            seen.append({"copies": copies, "sums": [2 * first_sum % 2**64, shell("sum")], "errors": shell.end()})
    return seen


def node_of(address):
    node = ctypes.c_int(-1)
    ctypes.CDLL(None).syscall(MOVE_PAGES, 0, 1, ctypes.byref(ctypes.c_void_p(address)), None, ctypes.byref(node), 0)
    return node.value


def by_hand():
    library = ctypes.CDLL(str(BUILD / "lib/libmemplace-replicas.so"))
    library.memplace_replicaset_closest.restype = library.memplace_area_allocate.restype = ctypes.c_void_p
    library.memplace_replicaset_reason.restype = ctypes.c_char_p
    replicas, area, nodes = ctypes.c_void_p(), ctypes.c_void_p(), []
    assert library.memplace_replicaset_create(ctypes.byref(replicas), ctypes.c_size_t(SIZE), 0) == 0
    for cpu in range(4):
        os.sched_setaffinity(0, {cpu})
        nodes.append(node_of(library.memplace_replicaset_closest(replicas)))
    assert library.memplace_area_create(ctypes.byref(area), b"bind", b"0") == 0
    block = library.memplace_area_allocate(area, ctypes.c_size_t(MIB))
    ctypes.memset(block, 1, MIB)
    os.sched_setaffinity(0, range(4))
    seen = {"nodes": nodes, "area": node_of(block), "reason": library.memplace_replicaset_reason(replicas).decode()}
    seen["copies"] = library.memplace_replicaset_copies(replicas)
    library.memplace_replicaset_destroy(replicas)
    return seen


def without_room():
    Path("/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages").write_text("1000")
    with Shell() as shell:
        return outcome(shell, 3, SIZE) | {"by_hand": by_hand()}


os.chdir("/tmp")  # in the folder that is shared with the host, a file is not replaced in one step
cases = [ranks_and_threads, cpus_of_threads, mapped_file, without_steering, under_a_limit, growing]
cases += [by_hand, without_room]
print(json.dumps({each.__name__: each() for each in cases}))
