"""Where the collectives' shared memory lies, on a kernel with two nodes and by its own account."""

from pathlib import Path

from harness.commands import mpirun
from support.collectives import calls_by_path, program, sped_up
from support.guest import run_in_guest
from support.needs import require_mpi, require_program


def test_each_ranks_flags_and_buffers_lie_on_its_own_node(tmp_path):
    require_mpi("openmpi")
    numactl = require_program("numactl")
    # Ranks alternate between the sockets, and their own policy would spread every page over both.
    cpus = [0, 2, 1, 3]
    command = sped_up([program("situations", "openmpi"), "pages", 20_000])
    ranks = [[numactl, "--interleave=all", f"--physcpubind={cpu}", *command] for cpu in cpus]
    job = mpirun("openmpi", 1, [*ranks[0], *(word for rank in ranks[1:] for word in [":", "-n", 1, *rank])])
    run_in_guest({"job": job}, tmp_path)["job"].expect(0)

    assert all(calls_by_path("shared_memory").values())
    rows = [line.split() for rank in range(4) for line in Path(f"pages.{rank}").read_text().splitlines()]
    assert sorted({(int(row[0]), int(row[1])) for row in rows}) == [(0, 0), (1, 1), (2, 0), (3, 1)]
    pages = {(int(offset), int(node)) for _, _, name, offset, node in rows if "memplace-collectives" in name}
    region = (max(offset for offset, _ in pages) + 4096) // 4
    for owner in range(4):
        nodes = [node for offset, node in pages if offset // region == owner and node >= 0]
        assert len(nodes) > 30
        assert set(nodes) == {owner % 2}
