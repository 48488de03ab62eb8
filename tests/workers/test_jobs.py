from pkgutil import resolve_name

import pytest

from workers.jobs import HANDLERS


@pytest.mark.parametrize("kind", HANDLERS)
def test_each_kind_of_work_names_a_handler_that_exists(kind):
    assert callable(resolve_name(HANDLERS[kind]))
