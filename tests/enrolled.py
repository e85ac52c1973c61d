"""A daemon that knows the demo's ada. Use with `pytest_plugins = ["daemons", "enrolled"]`.

PYTEST_DONT_REWRITE: tests also import it, before pytest could.
"""

import pytest

from voxgate_tools.demo.voices import ADA, RATE_HZ

# For tests of what happens around a decision, which should not hang on `lite`'s accuracy.
LENIENT = {"target_far": 0.05}


@pytest.fixture(scope="module")
def ada_daemon(start_module_daemon):
    daemon = start_module_daemon(**LENIENT)
    with daemon.client() as owner:
        owner.enroll("ada", ADA.enrollment(), RATE_HZ, consent="synthetic")
    return daemon
