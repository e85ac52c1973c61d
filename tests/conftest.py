import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from needs import SHARED, need

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

# A shell starts background jobs with Ctrl-C ignored, which the tested commands would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No test may fetch the model, or pick one up from the developer's environment.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["XDG_CACHE_HOME"] = str(Path(__file__).parents[1] / ".pytest_cache" / "xdg")
os.environ.pop("VOXGATE_MODEL", None)
os.environ.pop("VOXGATE_DATA", None)


def pytest_collection_modifyitems(items):
    """The slowest go first, so that no worker is left alone with them at the end."""
    items.sort(key=lambda item: "training" not in item.nodeid.partition("::")[0])


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """On a busy machine, BLAS threads that wait for each other take several times as long."""
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def shared():
    need(SHARED.is_dir(), "the folder ../shared")
    return SHARED


@pytest.fixture(scope="session")
def model_path(shared):
    return shared / "models" / "campplus.onnx"
