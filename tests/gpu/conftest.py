import pytest

from support.gpu_tree import Tree, xe_gt

HWMON = {"name": "xe", "energy1_label": "pkg", "energy1_input": 1, "energy2_label": "card",
         "energy2_input": 5000000, "temp1_label": "vram", "temp1_input": 70000,
         "temp2_label": "pkg", "temp2_input": 52500}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.fixture
def card(tree):
    """One Xe card, with a GT that works under a power limit and a GT that sleeps."""
    return tree.card("xe", "0000:03:00.0", xe_gt(0, 0, 1900, 2100, ("pl1",)), xe_gt(0, 1, 0, 300),
                     {f"device/hwmon/hwmon3/{name}": value for name, value in HWMON.items()})
