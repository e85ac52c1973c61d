"""The microphone, its level and the room's noise, from a few seconds of speech."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from voxgate import VoxgateError
from voxgate_tools.audio import Samples
from voxgate_tools.doctor.finding import Finding
from voxgate_tools.listening import View
from voxgate_tools.microphone import BLOCK_FRAMES, CLIPS_AT, find_microphone, level_db

LISTEN_SECONDS = 5
_WIDEBAND_HZ = 16_000
_CLIPPED_SHARE = 0.001
_QUIET_SPEECH_DB = -45
_LOUD_ROOM_DB = -45
# Steady noise varies by less than this from block to block, and speech by more.
_SPEECH_MARGIN_DB = 8
_GOOD_MARGIN_DB = 20
_LESS_NOISE = "move closer to the microphone, or move it away from the noise"


def check_sound(device: str | None, view: View) -> Iterator[Finding]:
    try:
        microphone = find_microphone(device)
        view.prompt(())
        with microphone.listen() as audio:
            blocks = []
            for block in islice(audio.chunks, LISTEN_SECONDS * audio.rate_hz // BLOCK_FRAMES):
                view.heard(block)
                blocks.append(block)
    except VoxgateError as error:
        absent = error.code in ("no_portaudio", "no_microphone")
        fix = "if this machine needs no microphone, use --no-mic" if absent else None
        yield Finding("device", "fail", error.message, fix)
        return
    detail = f"{microphone.name}, at {microphone.rate_hz} Hz"
    if microphone.rate_hz < _WIDEBAND_HZ:
        fix = "telephone quality needs longer speech; prefer a microphone of 16000 Hz or more"
        yield Finding("device", "warn", detail, fix)
    else:
        yield Finding("device", "ok", detail)
    yield from judge_recording(blocks)


def judge_recording(blocks: Sequence[Samples]) -> tuple[Finding, Finding]:
    """Speech is taken to be the loudest blocks, and noise the quietest."""
    noise_db, speech_db = np.percentile([level_db(block) for block in blocks], [5, 95])
    clipped_share = float(np.mean(np.abs(np.concatenate(blocks)) >= CLIPS_AT))
    return _level(speech_db, noise_db, clipped_share), _noise(speech_db, noise_db)


def _level(speech_db: float, noise_db: float, clipped_share: float) -> Finding:
    if clipped_share > _CLIPPED_SHARE:
        fix = "lower the input volume, or move back"
        return Finding("level", "warn", f"{clipped_share:.1%} of the samples clip", fix)
    if speech_db - noise_db < _SPEECH_MARGIN_DB:
        fix = "speak while it listens; if you did, choose another microphone with --device"
        return Finding("level", "warn", "no speech stood out", fix)
    detail = f"speech at {speech_db:.0f} dB"
    if speech_db < _QUIET_SPEECH_DB:
        return Finding("level", "warn", f"{detail} is faint", "raise the input volume")
    return Finding("level", "ok", detail)


def _noise(speech_db: float, noise_db: float) -> Finding:
    margin_db = speech_db - noise_db
    detail = f"background at {noise_db:.0f} dB"
    if margin_db < _SPEECH_MARGIN_DB:
        noisy = noise_db > _LOUD_ROOM_DB
    else:
        noisy = margin_db < _GOOD_MARGIN_DB
        detail += f", {margin_db:.0f} dB below the speech"
    return (
        Finding("noise", "warn", detail, _LESS_NOISE) if noisy else Finding("noise", "ok", detail)
    )
