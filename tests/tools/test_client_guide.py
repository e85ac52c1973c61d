import re
from pathlib import Path

pytest_plugins = ["daemons"]

GUIDE = Path(__file__).parents[2] / "docs" / "client.md"


def test_the_examples_of_the_guide_run_as_they_stand(daemon, monkeypatch):
    monkeypatch.setenv("VOXGATE_DATA", str(daemon.folder))
    examples = re.findall(r"```python\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    with daemon.client() as client:
        assert [speaker.name for speaker in client.speakers()] == ["ada", "ben"]
