import pathlib
import re

import pytest

from support import product

pytestmark = pytest.mark.unsanitized

CHECK = product.ROOT / "packaging/abi/check.sh"


@pytest.fixture(autouse=True)
def abigail():
    product.need_program("abidiff")


def test_the_library_keeps_the_baselines_abi():
    result = product.run(CHECK, status=None)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("pattern, replacement, named", [
    ("pmuscope_counters_size", "pmuscope_counters_gone", "pmuscope_counters_gone"),
    (r"(name='pmuscope_count' size-in-bits=)'\d+'", r"\1'64'", "struct pmuscope_count")])
def test_a_lost_function_or_a_changed_struct_is_caught(pattern, replacement, named):
    other = pathlib.Path("other.xml").resolve()
    baseline = (CHECK.parent / "baseline.xml").read_text()
    other.write_text(re.sub(pattern, replacement, baseline))
    assert named in product.run(CHECK, other, status=1).stdout
