import subprocess

import pytest

from needs import program
from voxgate_daemon.scoring import Verifier, load_preset
from voxgate_tools.audio import read_audio


@pytest.mark.parametrize(("enrolled", "said"), [("zero", "oh"), ("oh", "zero")])
def test_zero_and_oh_both_pass_in_connected_speech_whichever_was_enrolled(tmp_path, enrolled, said):
    def speak(text):
        subprocess.run([program("espeak-ng"), "-w", tmp_path / "said.wav", text], check=True)
        return read_audio(tmp_path / "said.wav")

    verifier = Verifier(load_preset("digits"))
    enrollment = verifier.enrollment()
    samples, rate_hz = speak(f"{enrolled} 1 2 3 4 5 6 7 8 9")
    enrollment.begin_clip(rate_hz, tuple("0123456789"))
    enrollment.feed(samples)
    voiceprint = enrollment.finish()

    def reason(prompt):
        attempt = verifier.verification(voiceprint, rate_hz, tuple(prompt))
        attempt.feed(speak(f"6 {said} 5 {said} 9")[0])
        return attempt.finish().reason

    assert reason("60509") != "wrong_words"
    assert reason("63509") == "wrong_words"
