"""The project's own checks and arithmetic can fail, and fail for the right reasons."""

from pathlib import Path

import pytest

from benchmarks.measure import BenchmarkError, interleave, measure
from benchmarks.ratio import ratio
from benchmarks.table import Table
from harness.paths import ROOT
from support.process import run


@pytest.mark.parametrize(
    ("file", "header", "objection"),
    [
        ("policy/plan/a.h", "policy/base/b.h", None),
        ("policy/topology/a.cpp", "hwloc/memattrs.h", None),
        ("interposer/features/profile/a.h", "profiler/format/b.h", None),
        ("interposer/api/tally/a.cpp", "interposer/api/include/memplace/b.h", None),
        ("tools/cli/a.cpp", "profiler/report/b.h", None),
        ("test-apps/examples/a.c", "memplace/b.h", None),
        ("policy/base/a.h", "policy/plan/b.h", "lies above"),
        ("profiler/read/a.h", "interposer/os/b.h", "lies above"),
        ("interposer/os/a.h", "interposer/arena/b.h", "lies above"),
        ("interposer/arch/x86_64/os/a.h", "interposer/arena/b.h", "lies above"),
        ("tools/plan/a.cpp", "tools/cli/b.h", "lies above"),
        ("interposer/site/a.h", "policy/config/b.h", "runs inside"),
        ("profiler/format/a.h", "policy/topology/b.h", "runs inside"),
        ("tools/cli/a.cpp", "hwloc.h", "only policy/topology"),
        ("test-apps/hazards/a.c", "memplace/b.h", "know nothing"),
        ("test-apps/examples/a.c", "policy/base/b.h", "public headers"),
        ("policy/plan/a.h", "../config/b.h", "root"),
        ("policy/stray/a.h", "stdio.h", "not in a module"),
    ],
)
def test_layers(file, header, objection):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f'#include "{header}"\n')
    result = run([ROOT / "tools/check-layers", "."], status=1 if objection else 0)
    assert (objection or "") in result.stderr


def test_ratio_and_its_interval():
    found = ratio([2, 8, 12], [2, 4, 3])  # the logarithms are 0, ln 2 and 2 ln 2
    assert found.value == pytest.approx(2)
    assert found.interval == pytest.approx((0.3574, 11.19), rel=1e-3)
    assert str(ratio([3], [2])) == "1.50"


def test_rounds_rotate():
    order = []
    interleave({key: lambda key=key: order.append(key) for key in "abc"}, rounds=3)
    assert "".join(order) == "abcbcacab"


def test_a_failed_run_is_no_measurement():
    with pytest.raises(BenchmarkError, match="exit status 3"):
        measure(["sh", "-c", "exit 3"])


def test_table():
    table = Table("Title", ["A", "B"], note="Note.")
    table.add("x|y", 10)
    assert str(table) == "### Title\n\n| A    | B  |\n| ---- | -- |\n| x\\|y | 10 |\n\nNote."
