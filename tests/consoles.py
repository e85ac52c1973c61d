"""A real `voxgate console` in front of a test's daemon."""

from contextlib import contextmanager

from commands import start


@contextmanager
def running_console(daemon):
    """Yield the link that it prints."""
    with start("console", "--data", daemon.folder, "--port", 0) as child:
        link = child.stdout.readline().strip()
        assert link, child.stderr.read()
        yield link
