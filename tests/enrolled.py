"""A daemon that knows the demo's ada. Use with `pytest_plugins = ["daemons", "enrolled"]`."""

import pytest

from voxgate_tools.demo.voices import ADA, RATE_HZ


@pytest.fixture(scope="module")
def ada_daemon(start_module_daemon):
    daemon = start_module_daemon()
    with daemon.client() as owner:
        owner.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
    return daemon
