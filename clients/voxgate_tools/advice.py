"""What to tell a person about a decision's reason, an enrollment's problem or a standing."""

_ADVICE = {
    "match": "the voice matches",
    "mismatch": "the voice does not match",
    "nobody": "the voice matches nobody who is enrolled",
    "wrong_words": "those were not the digits asked for",
    "no_speech": "no speech was heard; speak up, or check the microphone",
    "too_short": "too little speech; keep talking for a few seconds more",
    "too_noisy": "too much noise; move closer to the microphone, or somewhere quieter",
    "clipped": "the sound is distorted; move back, or lower the input volume",
    "distorted": "too distorted to be sure; speak aloud; check codec, noise filter and sample rate",
    "inconclusive": "the voice is neither clearly right nor clearly wrong; try again",
    "bad_audio": "the audio holds values that are not numbers; check what recorded it",
    "uncalibrated": "this model has no calibration yet; run `voxgate calibrate`",
    "mixed_speakers": "a second voice was heard; let one person speak, with no radio or TV on",
    "worth_reenrolling": "worth re-enrolling, for the current model and pack",
    "reenroll_needed": "must re-enroll for this preset",
    "model_needed": "needs the neural model; run `voxgate models pull`",
    "damaged": "damaged; re-enroll, or restore a backup",
}


def explain(reason: str) -> str:
    return _ADVICE.get(reason, reason.replace("_", " "))
