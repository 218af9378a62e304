"""Reports agree with a program whose heap is known: test-apps/probes/known_heap.cpp."""

import re

import pytest

from harness.commands import profiled, with_variables
from harness.paths import ROOT
from support.needs import app
from support.process import memplace, run
from support.reports import main_site, report, sites_of

MIB = 1 << 20
TEN_MB = 10_000_000


def profile(mode, **options):
    run(profiled([app("known_heap"), mode], "profile", **options))
    return report()


@pytest.mark.parametrize(("exact", "tolerance"), [(False, 0.2), (True, 0)], ids=["sampled", "exact"])
def test_counts_of_sites_that_allocate_ten_megabytes(exact, tolerance, way):
    found = profile("sizes", way=way, exact=exact)
    assert found["exact"] == exact and not found["partial"] and not found["warnings"]
    sites = sites_of("known::churn", found) + sites_of("known::alternate", found)
    assert sorted(site["largest"] for site in sites) == [16, 200, 448, 448, 3000, 8000, 100_000]
    for site in sites:
        size = site["largest"]
        error = 0 if size >= 8192 else tolerance
        assert site["allocations"] == pytest.approx(TEN_MB // size, rel=error, abs=0), size
        assert site["bytes"] == pytest.approx(TEN_MB // size * size, rel=error, abs=0), size
        assert site["frees"] == site["allocations"] and site["live_bytes"] == 0
        assert not exact or site["peak_bytes"] == size
    waves = main_site("known::waves", found)
    assert waves["bytes"] == pytest.approx(4 * TEN_MB, rel=tolerance, abs=0)
    assert waves["peak_bytes"] == pytest.approx(TEN_MB, rel=tolerance, abs=0)


def test_names_peaks_and_lifetimes(way):
    found = profile("lives", way=way)
    assert found["version"] == 1
    for function, expected in {
        "make_table": (1, 16 * MIB, 16 * MIB, 0, "long"),
        "make_index": (1, 16 * MIB, 16 * MIB, 16 * MIB, "long"),
        "make_particles": (400, 16_000_000, 16_000_000, 0, "long"),
        "step": (50, 100 * MIB, 2 * MIB, 0, "short"),
    }.items():
        [site] = sites_of(f"known::{function}", found)
        assert tuple(site[key] for key in ("allocations", "bytes", "peak_bytes", "live_bytes", "lifetime")) == expected
    grown = main_site("known::grow", found)
    assert (grown["largest"], grown["peak_bytes"], grown["lifetime"]) == (8 * MIB, 12 * MIB, "long")
    assert found["peak_bytes"] == pytest.approx(44 * MIB + 16_000_000, rel=0.01)
    assert main_site("known::make_table", found)["stack"][:2] == ["known::fetch", "known::make_table"]


def test_source_lines_and_inlined_frames():
    source = (ROOT / "test-apps/probes/known_heap.cpp").read_text().splitlines()
    [line] = [number for number, text in enumerate(source, 1) if "the line of the particles" in text]
    found = profile("lives")
    site = main_site("known::make_particles", found)
    frame = found["frames"][site["frames"][site["stack"].index("known::make_particles")]]
    assert frame["file"].endswith("/known_heap.cpp") and frame["line"] == line
    assert frame["inlined"][-1]["function"] == "std::vector::resize"

    text = memplace("report", "profile").stdout
    assert re.search(r"^ +2\.00 MiB +100 MiB +50 +2\.00 MiB +short +known::step$", text, re.MULTILINE)
    assert f"site {site['id']}" in text and f"known::make_particles  known_heap.cpp:{line}\n" in text


def test_the_threads_of_a_parallel_region_are_one_site():
    [site] = [site for site in profile("threads")["sites"] if site["largest"] == MIB]
    assert (site["function"], site["allocations"], site["peak_bytes"]) == ("known::threads", 4, 4 * MIB)
    assert "main" in site["stack"]


@pytest.mark.parametrize("variable", ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"])
def test_ranks_add_up(variable):
    for rank in range(3):
        run(with_variables({variable: rank}, profiled([app("known_heap"), "threads"], "profile")))
    found = report()
    site = main_site("known::threads", found)
    assert (site["ranks"], site["allocations"], site["peak_bytes"], found["runs"]) == ([0, 1, 2], 12, 12 * MIB, 1)


def test_only_the_chosen_ranks_are_profiled():
    for rank in range(4):
        memplace("profile", "-o", "profile", "--ranks", "0,2-3", app("known_heap"), "threads", env={"PMI_RANK": rank})
    assert main_site("known::threads", report())["ranks"] == [0, 2, 3]
