"""A placed block may be freed, resized and measured by every function that would have taken it without memplace."""

import pytest

from harness.commands import placed, preloaded, profiled
from harness.paths import ALLOCATORS
from harness.policies import read_blocks, write_policy
from support.modes import assert_unchanged, under
from support.needs import app, require_allocator, require_program
from support.process import run
from support.reports import report

OWN_NAME = {"jemalloc": "sdallocx", "mimalloc": "mi_free", "tcmalloc": "tc_free"}


def deep_binding(*arguments):
    return [app("deep_binding"), app("libdeep_bound.so"), *arguments]


@pytest.mark.parametrize("mode", ["everything", "exact profile"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocators_own_functions_take_our_blocks(allocator, mode):
    above, program = [require_allocator(allocator)], [app("allocator_entries")]
    result = assert_unchanged(under(mode, program, above=above), preloaded(program, above))
    assert OWN_NAME[allocator] in result.stdout.split()


def test_no_name_of_another_allocator_appears():
    program = [app("allocator_entries")]
    result = assert_unchanged(under("everything", program), program)
    assert "weak: 0 0 0" in result.stdout
    assert not set(OWN_NAME.values()) & set(result.stdout.split())


def test_an_allocator_behind_a_wrapper():
    above, program = [app("liblazy_wrapper.so"), require_allocator("jemalloc")], [app("allocator_entries")]
    assert_unchanged(under("everything", program, above=above), preloaded(program, above))


@pytest.mark.parametrize("library", ["liblazy_wrapper.so", "libearly_deep_opener.so"])
def test_deep_binding_beside_another_preload(library):
    above = [app(library)]
    policy = write_policy("policy.toml", {"min_size": "32 KiB", "place": "local"})
    command = placed(deep_binding(), policy, way="preload", summary="summary.json", above=above)
    assert run(command).stdout == "done\n"
    assert read_blocks("summary.json")[0] > 0


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_deep_bound_plugins_own_blocks_go_back_to_glibc(allocator):
    above, program = [require_allocator(allocator)], deep_binding("apart")
    assert_unchanged(under("everything", program, above=above), preloaded(program, above))


def test_a_profile_sees_the_end_of_a_block_that_another_function_frees():
    run(profiled([app("allocator_entries")], "profile", exact=True, above=[require_allocator("jemalloc")]))
    largest = max(report("profile")["sites"], key=lambda site: site["bytes"])
    assert largest["bytes"] >= 200 << 20
    assert largest["peak_bytes"] <= 2 << 20


def test_php_and_its_deep_bound_extensions():
    program = [
        require_program("php", "php-cli"),
        "-r",
        "echo ctype_digit('1') + strlen(iconv('UTF-8', 'UTF-16LE', 'a'));",
    ]
    assert assert_unchanged(under("everything", program), program).stdout == "3"
