from functools import cache

import pytest

from verifiers import enroll
from voxgate_daemon.model_files import load_network
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_tools.demo.voices import ADA


@pytest.fixture(scope="session")
def network(model_path):
    return load_network(model_path)


@cache
def _with_ada(preset, network):
    verifier = Verifier(load_preset(preset), network=network)
    return verifier, enroll(verifier, ADA.enrollment())


@pytest.fixture(scope="session", params=["lite", "default"])
def with_ada(request):
    """A verifier of each preset for free speech, and the demo speaker's voiceprint."""
    neural = request.param == "default"
    return _with_ada(request.param, request.getfixturevalue("network") if neural else None)
