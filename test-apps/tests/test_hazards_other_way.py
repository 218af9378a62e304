"""The hazards of test_hazards.py, each by the way in that it leaves out."""

import pytest

from support.hazards import assert_hazard_unchanged, half_of_the_cases


@pytest.mark.parametrize(("name", "mode", "way"), half_of_the_cases(1))
def test_hazard(name, mode, way):
    assert_hazard_unchanged(name, mode, way)
