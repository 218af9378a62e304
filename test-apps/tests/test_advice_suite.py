"""The advice for programs whose best placement is known, from one profile of each."""

import platform

import pytest

from support.known_placements import ON_SOCKETS, check_advice

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 lets a thread single-step itself")


@pytest.mark.parametrize("name", ON_SOCKETS)
def test_the_advice_is_right(name):
    check_advice(name)
