"""The wide sweeps of the collectives' differential test."""

from pathlib import Path

import pytest

from support.collectives import ALGORITHMS, assert_ranks_agree, calls_by_path, program, run_ranks, write_policy

PARTS = ["sizes", "operations", "datatypes", "user-operations", "rounding"]


@pytest.mark.parametrize("ranks", range(1, 10))
def test_every_rank_count(flavour, ranks):
    turn = {collective: f'"{names[ranks % len(names)]}"' for collective, names in ALGORITHMS.items()}
    for seed, policy in enumerate([None, write_policy(turn)]):
        result = run_ranks(
            flavour, ranks, [program("differential", flavour), 100 * ranks + seed, *PARTS], policy=policy
        )
        assert "checks passed" in result.stdout
        assert_ranks_agree(ranks)
        assert all(calls_by_path("shared_memory").values()) == (ranks > 1)


def test_past_two_gibibytes(flavour):
    available = next(line for line in Path("/proc/meminfo").read_text().splitlines() if "MemAvailable" in line)
    if int(available.split()[1]) < 10 << 20:
        pytest.skip("needs 10 GiB of free memory")
    result = run_ranks(flavour, 2, [program("differential", flavour), 1, "huge"], timeout=900)
    assert "6 checks passed" in result.stdout
    assert not any(calls_by_path("library").values())
