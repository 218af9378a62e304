"""A writer that takes no fault is either seen, or ends all protection before it begins."""

import platform
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness.commands import placed, profiled
from harness.paths import PRELOAD
from harness.policies import write_policy
from harness.tables import MIB, TABLES, TWO_COPIES, Shell, eventually, fresh_seed, on_one_node
from support.needs import app, require_program
from support.process import run
from support.reports import advise
from support.unseen_writers import assert_reloaded, reader

WAYS = {
    "io_uring": (lambda: ["dlopen", reader("uring")], "uses io_uring"),
    "aio": (lambda: ["dlopen", reader("aio")], "uses Linux AIO"),
    "inline": (lambda: ["dlopen", reader("inline")], "makes system calls past libc (libinline_reader.so)"),
    "peer": (lambda: ["dlopen", app("libpeer_writer.so")], "lets other processes write"),
    "deepbind": (lambda: ["deepbind", reader("plain")], "RTLD_DEEPBIND"),
    "dlmopen": (lambda: ["dlmopen", reader("plain")], "dlmopen"),
    "generated": (lambda: ["generated"], "generates code that may make system calls"),
    "generated in place": (lambda: ["generated-in-place"], "generates code that may make system calls"),
    "traced": (lambda: ["traced"], "lets other processes write"),
    "gpu": (lambda: ["gpu"], "uses a GPU"),
    "timer": (lambda: ["timer"], "SIGEV_THREAD"),
    "blocked": (lambda: ["blocked"], "SIGSEGV past libc"),
    "reset": (lambda: ["reset"], "SIGSEGV past libc"),
}


@pytest.mark.parametrize("rule", [TABLES, TWO_COPIES], ids=["one copy", "two copies"])
@pytest.mark.parametrize("name", WAYS)
def test_a_sealed_table_is_loaded_anew(name, rule):
    arguments, sign = WAYS[name]
    assert_reloaded(rule, arguments(), sign)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
@pytest.mark.parametrize("rule", [TABLES, TWO_COPIES], ids=["one copy", "two copies"])
def test_a_registration_that_shows_no_sign_beforehand_fails_or_keeps_its_pages(rule):
    assert_reloaded(rule, ["dlopen", reader("generated")], "uses io_uring")


@pytest.mark.parametrize("name", [*WAYS, "none"])
def test_a_profile_has_the_sign_and_the_advice_gives_it(name):
    arguments, sign = WAYS.get(name, (lambda: ["dlopen", reader("plain")], ""))
    for rank in (0, 1):
        command = profiled([app("unseen_writes"), "now", *arguments()], "profile", access=True)
        run(command, env={"PMI_RANK": rank, "PMI_SIZE": 2}, status=None)
    advise()
    advice = " ".join(Path("policy.toml").read_text().replace("#", "").split())
    assert ("Nothing is replicated, since" in advice) == (name != "none")
    assert sign.partition(" (")[0] in advice


@pytest.mark.skipif(platform.machine() != "x86_64", reason="steering is for x86-64")
@pytest.mark.parametrize(
    ("code", "sign"),
    [
        ("syscall(158, 0x1001, &main);", "uses the GS segment"),
        ('if (!block) __asm__ volatile("wrgsbase %0" : : "r"(0L));', "uses the GS segment"),
        ("mmap((void*)(60L << 40), 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);", "38 and 85 TiB"),
    ],
    ids=["arch_prctl", "wrgsbase", "fixed mapping"],
)
def test_the_advice_heeds_what_would_upset_steering(code, sign):
    headers = "".join(f"#include <{name}.h>\n" for name in ("stdlib", "sys/mman", "unistd"))
    Path("program.c").write_text(f"{headers}void* volatile block;\nint main() {{ block = malloc(1 << 20); {code} }}\n")
    run(["cc", "program.c", "-o", "program", "-w"])
    for rank in (0, 1):
        run(profiled(["./program"], "profile", access=True), env={"PMI_RANK": rank, "PMI_SIZE": 2})
    advise()
    assert sign in " ".join(Path("policy.toml").read_text().replace("#", "").split())


def test_one_copy_stays_writable_and_goes_when_it_is_rewritten():
    with Shell(before=on_one_node()) as shell:
        table = shell("load", 1, 32 * MIB, fresh_seed())
        shell.await_sealed(32 * MIB)
        mappings = re.findall(
            r"^(\w+)-(\w+) (\S+) .*replica", Path(f"/proc/{shell.pid}/maps").read_text(), re.MULTILINE
        )
        assert [rights for begin, end, rights in mappings if int(begin, 16) <= table < int(end, 16)] == ["rw-p"]
        shell("scatter", 0, 512)
        total = shell("sum")
        eventually(lambda: shell.rule["replicas"]["writes_after_sealing"] >= 16)
        shell("await", 0)
        assert shell("sum") == total
        eventually(lambda: shell.pss() < 40 * MIB)


def test_a_registration_that_outlives_its_block_is_told():
    assert run(placed([app("reused_buffer")], write_policy("policy.toml", TABLES)), timeout=200).stdout == "heard\n"


def test_a_registered_block_that_grows_in_place_keeps_all_its_pages():
    policy = write_policy("policy.toml", {"min_size": "1 MiB", "place": "replicate"})
    assert run(placed([app("grown_buffer")], policy), timeout=200).stdout == "kept\n"


@pytest.mark.parametrize("place", ["replicate", "pool"])
def test_each_caller_reaches_its_own_version(place):
    policy = write_policy("policy.toml", {"min_size": "1 MiB", "place": place})
    assert run(placed([app("symbol_versions")], policy)).stdout == "11 10\n"


def exports(library):
    listing = run([require_program("nm", "binutils"), "-D", "--defined-only", library]).stdout
    return re.findall(r"^(\w+) [TWi] (\w+)(\S*)$", listing, re.MULTILINE)


def test_no_function_whose_versions_differ_is_wrapped_without_one():
    libc = re.search(r"/\S*/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
    definitions = defaultdict(set)
    for address, name, _ in exports(libc):
        definitions[name].add(address)
    unversioned = {name for _, name, version in exports(PRELOAD) if not version}
    assert "read" in unversioned
    assert {name for name in unversioned if len(definitions[name]) > 1} == set()
