import pytest

from engines import Rig


@pytest.fixture
def make_rig(tmp_path):
    rigs = []

    def make(**overrides):
        rigs.append(Rig(tmp_path / str(len(rigs)), **overrides))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.store.database.close()


@pytest.fixture
def rig(make_rig):
    return make_rig()
