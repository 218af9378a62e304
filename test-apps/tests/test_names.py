"""Reports and rules name the code of Rust and Go programs, and of stripped ones whose symbols lie elsewhere."""

import platform
import re
import shutil
import socket
from pathlib import Path

import pytest

from harness.commands import placed, profiled
from harness.paths import ROOT
from harness.policies import PRETEND_AUTO, read_blocks, write_policy
from support.needs import require, require_program, require_two_cpus
from support.process import memplace, run
from support.reports import main_site, report

SOURCES = ROOT / "test-apps" / "names"
LOCAL_FUNCTIONS = ROOT / "test-apps" / "probes" / "local_functions.c"
TABLE_LINE = 7
MIB = 1 << 20

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="code is patched on x86-64 only")


def blocks_taken(program, *selectors, status=0):
    policy = write_policy("policy.toml", *(keys | {"min_size": "8 MiB", "place": "local"} for keys in selectors))
    assert run(placed([program], policy, summary="summary.json"), status=status).messages == []
    return read_blocks("summary.json")


@pytest.mark.parametrize("mangling", [[], ["-Csymbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust(mangling):
    run([require_program("rustc"), "-O", *mangling, SOURCES / "grid.rs"], timeout=600)
    run(profiled(["./grid"], "profile"))
    names = ["grid::mesh::Grid::build", "<grid::mesh::Table as grid::mesh::Load>::load"]
    assert [site["function"] for site in report()["sites"][:2]] == names
    assert blocks_taken("./grid", *({"function": name} for name in names)) == [1, 1]


@pytest.fixture
def go():
    return require(shutil.which("go", path="/usr/bin") or shutil.which("go"), "go (package golang-go)")


@on_x86_64
@pytest.mark.parametrize("way", ["profile", "auto"])
def test_go_without_cgo_is_not_sampled_since_a_tick_would_crash_it(go, way):
    Path("spin.go").write_text(
        'package main\nimport "time"\nfunc main() { for start := time.Now(); time.Since(start).Seconds() < 0.5; {} }\n'
    )
    run([go, "build", "-buildmode=pie", "spin.go"], env={"CGO_ENABLED": 0}, timeout=600)
    require_two_cpus()
    sampled = {
        "profile": profiled(["./spin"], "profile", access=True),
        "auto": placed(["./spin"], write_policy("policy.toml", PRETEND_AUTO)),
    }
    assert re.search("past libc|cannot be followed", run(sampled[way]).stderr)


@on_x86_64
def test_go(go):
    run([go, "build", SOURCES / "grid.go"], timeout=600)
    run(["strip", "grid", "-o", "stripped"])
    for program in ("grid", "stripped"):
        run(profiled([f"./{program}"], f"of-{program}"), status=3)
        found = report(f"of-{program}")
        [process] = found["processes"]
        assert not found["partial"] and process["seconds"] >= 0.3 and process["peak_resident_bytes"] > 0
    assert [site["function"] for site in report("of-grid")["sites"][:2]] == ["main.Grid.Build", "main.loadTable"]
    selectors = {"function": "main.(*Grid).Build"}, {"function": "main.loadTable"}
    assert blocks_taken("./grid", *selectors, status=3) == [1, 1]


@pytest.fixture
def whole(monkeypatch):
    """Builds ./whole, its debug file and ./app, which is stripped. debuginfod's cache is empty."""
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(Path("cache").absolute()))
    run(["cc", "-g", "-O1", "-Wl,--build-id", LOCAL_FUNCTIONS, "-o", "whole"])
    run(["objcopy", "--only-keep-debug", "whole", "whole.debug"])
    run(["strip", "whole", "-o", "app"])
    return re.search(r"Build ID: (\w+)", run(["readelf", "-n", "whole"]).stdout)[1]


def in_cache(build_id, file):
    Path("cache", build_id).mkdir(parents=True)
    shutil.copy(file, f"cache/{build_id}/debuginfo")


def with_zstd(_):
    run(["objcopy", "--compress-debug-sections=zstd", "whole", "app"])


def with_a_link(_):
    Path(".debug").mkdir()
    run(["objcopy", "--compress-debug-sections=zstd", "whole.debug", ".debug/app.debug"])
    run(["objcopy", "--add-gnu-debuglink=.debug/app.debug", "app"])


def with_the_cache(build_id):
    in_cache(build_id, "whole.debug")


def with_mini_debug_info(_):
    run(["objcopy", "--strip-all", "--keep-symbol=make_table", "--keep-symbol=step", "whole.debug", "mini"])
    run(["xz", "mini"])
    run(["objcopy", "--add-section", ".gnu_debugdata=mini.xz", "app"])


@pytest.mark.parametrize("provide", [with_zstd, with_a_link, with_the_cache, with_mini_debug_info])
def test_symbols_that_lie_elsewhere(whole, provide):
    provide(whole)
    follows = platform.machine() == "x86_64"
    assert run(profiled(["./app"], "profile", iteration="step" if follows else "")).messages == []
    found = report()
    table = main_site("make_table", found)
    assert table["bytes"] == 16 * MIB and (not follows or found["iterations"] == 5)
    assert blocks_taken("./app", {"function": "make_table"}) == [1]
    assert "matches:" in memplace("check", "policy.toml", "--binary", "./app").stdout
    if provide is not with_mini_debug_info:
        assert found["frames"][table["frames"][0]]["line"] == TABLE_LINE
        assert blocks_taken("./app", {"file": f"local_functions.c:{TABLE_LINE}"}) == [1]


def test_a_debug_file_of_another_build_is_not_used_and_no_server_is_asked(whole, monkeypatch):
    run(["cc", "-g", "-O0", LOCAL_FUNCTIONS, "-o", "other"])
    in_cache(whole, "other")
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.getsockname()[1]}")
        run(profiled(["./app"], "profile"))
        assert report()["sites"][0]["function"] == ""
        policy = write_policy("policy.toml", {"function": "make_table", "place": "local"})
        [message] = run(placed(["./app"], policy)).messages
        assert "never matched" in message
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_stripped_code_goes_by_its_nearest_named_caller_with_a_hint():
    run(["cc", "-O1", "-s", "-rdynamic", LOCAL_FUNCTIONS, "-o", "app"])
    run(profiled(["./app"], "profile"))
    found = report()
    assert found["sites"][0]["function"] == "main" and found["sites"][0]["stack"][0].startswith("app+0x")
    [hint] = [finding["text"] for finding in found["findings"] if finding["kind"] == "stripped_code"]
    assert "app" in hint and "debug package" in hint


def test_a_stripped_parallel_region_goes_by_the_caller_of_its_team():
    source = """
        void *malloc(unsigned long), *volatile kept;
        int main() {
        #pragma omp parallel num_threads(2)
            kept = malloc(16 << 20);
        }"""
    run(["cc", "-fopenmp", "-s", "-rdynamic", "-xc", "-", "-o", "app"], stdin=source)
    run(profiled(["./app"], "profile"))
    assert re.search(r"32.0 MiB .* app\+0x\w+ under main", memplace("report", "profile").stdout)


def test_a_library_that_is_deleted_once_it_is_loaded():
    run(["cc", "-g", "-O1", "-shared", "-fPIC", LOCAL_FUNCTIONS, "-o", "made.so"])
    script = "import ctypes, os; made = ctypes.CDLL('./made.so'); os.remove('made.so'); made.main()"
    run(profiled(["/usr/bin/python3", "-c", script], "profile"))
    found = report()
    frame = found["frames"][found["sites"][0]["frames"][0]]
    assert (frame["function"], frame["line"], found["warnings"]) == ("make_table", TABLE_LINE, [])
