import json

import numpy as np

from commands import outcome, run, start
from voxgate_tools.demo.voices import ADA

pytest_plugins = ["microphones"]


def test_the_demo_needs_no_model_microphone_or_network():
    result = run("demo", "--json")
    outcomes = [(scene["preset"], scene["outcome"]) for scene in json.loads(result.stdout)]
    assert outcomes == [
        ("lite", "accept"),
        ("lite", "reject"),
        ("digits", "accept"),
        ("digits", "reject"),
        ("digits", "reject"),
    ]
    assert result.exit_code == 0
    assert " ".join(result.stderr.split()).count("voxgate models pull") == 1
    assert "●" in result.stderr


def test_the_demo_takes_the_users_own_voice(microphone, model_path):
    arguments = "demo", "--mic", "--model", model_path
    with start(*arguments, environment=microphone.environment) as child:
        for line in child.stderr:
            if "read this" in line:
                microphone.say(np.concatenate(ADA.enrollment()))
            elif "Speak now" in line:
                microphone.say(ADA.test())
        status, stdout, _ = outcome(child)
    assert status == 0
    assert stdout.index("accept  you") < stdout.index("reject  you")
