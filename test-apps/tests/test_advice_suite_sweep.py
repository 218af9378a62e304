"""The advice does not depend on luck: it is right in five profiles of each program, with two threads and with four."""

import platform

import pytest

from support.known_placements import ON_SOCKETS, check_advice

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 lets a thread single-step itself")


@pytest.mark.parametrize("threads", [2, 2, 2, 2, 4])
@pytest.mark.parametrize("name", ON_SOCKETS)
def test_the_advice_is_right_every_time(name, threads):
    check_advice(name, threads)
