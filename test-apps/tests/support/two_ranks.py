"""The particle-in-cell code on two ranks, one to a socket, with a heap of twice the DRAM that it may use."""

import json
import shlex

from harness.commands import mpirun, placed, with_variables, words
from harness.paths import MEMPLACE
from harness.policies import write_policy
from support.needs import app, require_mpi
from support.objects import MIB
from support.process import run

RULES = [
    {"name": "temporaries", "function": ["pic::interpolate", "pic::filter_current"], "place": "pool"},
    {"name": "fields", "function": "pic::make_fields", "place": "dram"},
    {"name": "particles", "function": "pic::inject_plasma", "place": "dram"},
]


def two_ranks(folder, arguments, budget_mib):
    """The command for the guest. It looks at the ranks every few seconds."""
    require_mpi("mpich")
    policy = write_policy(folder / "policy.toml", *RULES, options={"dram_budget": f"{budget_mib} MiB", "rest": "pm"})
    rank = shlex.join(placed([app("pic-mpich"), *arguments], policy, summary="rank-%r.json"))
    bound = ["sh", "-c", f"exec taskset -c $((2 * PMI_RANK)) {rank}"]
    job = shlex.join(words(with_variables({"OMP_NUM_THREADS": 1}, mpirun("mpich", 2, bound))))
    watch = f"{MEMPLACE} status $! --format json >look-$SECONDS.json 2>/dev/null"
    script = f"{job} & while kill -0 $! 2>/dev/null; do {watch}; sleep 2; done; wait $!"
    return ["bash", "-c", script]


def check_two_ranks(result, folder, arguments, budget_mib, heap_mib):
    assert result.expect(0).stdout == run([app("pic"), *arguments], timeout=600).stdout and not result.messages

    # Every look at the running ranks, and each rule at its peak.
    texts = [path.read_text() for path in folder.glob("look-*.json")]
    looks = [json.loads(text)["processes"] for text in texts if text]
    in_dram = [sum(space["resident_bytes"] for rank in look for space in rank["spaces"].values()) for look in looks]
    assert 0.5 * budget_mib < max(in_dram) / MIB <= 1.02 * budget_mib
    heap = 0
    for rank in (0, 1):
        summary = json.loads((folder / f"rank-{rank}.json").read_text())
        pages = [sum(rule["pages_by_node"].get(str(node), 0) for rule in summary["rules"]) for node in range(4)]
        assert summary["dram_budget"]["process_bytes"] == budget_mib * MIB // 2
        assert 0.95 < pages[rank] * summary["page_size"] / (budget_mib * MIB / 2) <= 1.02
        assert pages[1 - rank] + pages[3 - rank] < 0.01 * sum(pages)
        heap += sum(pages) * summary["page_size"]
    print(f"heap {heap / MIB:.0f} MiB; at most {max(in_dram) / MIB:.1f} MiB in DRAM over {len(looks)} looks")
    assert heap >= heap_mib * MIB
