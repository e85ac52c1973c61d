"""Microphones, through PortAudio. Every way in which audio can be lost raises."""

import atexit
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from voxgate.errors import VoxgateError
from voxgate_tools.audio import Audio, Downmix, Samples

BLOCK_FRAMES = 2048
# Some headsets send pure silence until someone speaks, so a short silence proves nothing.
MUTED_AFTER_SECONDS = 10.0
CLIPS_AT = 0.99
_STALLED_AFTER_SECONDS = 3.0
_DEVICE_BUFFER_SECONDS = 0.2
_BACKLOG_SECONDS = 5.0
_FULL_SCALE = np.float32(2**15)


@dataclass(frozen=True)
class Microphone:
    number: int
    name: str
    rate_hz: int
    channels: int
    default: bool

    def check(self) -> None:
        """Raise if it cannot be opened. Once a prompt is drawn, that would count as a failure."""
        _open(self).close()

    @contextmanager
    def listen(self, prompt: Sequence[str] = ()) -> Iterator[Audio]:
        """Record, at the device's own rate, until the block is left."""
        recorder = _Recorder(self)
        try:
            yield Audio(self.name, self.rate_hz, recorder.chunks())
        finally:
            recorder.stop()
        recorder.check_signal()


def list_microphones() -> list[Microphone]:
    """Every input device. It raises if there is none."""
    portaudio = _portaudio()
    microphones = [
        Microphone(
            number=device["index"],
            name=device["name"],
            rate_hz=round(device["default_samplerate"]),
            # Two, since a single microphone may be plugged into either side of an interface.
            channels=min(device["max_input_channels"], 2),
            default=device["index"] == portaudio.default.device[0],
        )
        for device in portaudio.query_devices()
        if device["max_input_channels"] > 0
    ]
    if not microphones:
        raise VoxgateError(
            "no_microphone",
            "no microphone was found; plug one in, and check that this user may record"
            " (on Linux, the audio group)",
        )
    return microphones


def find_microphone(wanted: str | None = None) -> Microphone:
    """The default microphone, or the one with this number, name or part of a name."""
    microphone = _choose(list_microphones(), wanted)
    microphone.check()
    return microphone


def _choose(microphones: list[Microphone], wanted: str | None) -> Microphone:
    if wanted is None:
        return max(microphones, key=lambda microphone: microphone.default)
    if wanted.isdecimal():
        matches = [each for each in microphones if each.number == int(wanted)]
    else:
        exact = [each for each in microphones if each.name == wanted]
        matches = exact or [each for each in microphones if wanted.lower() in each.name.lower()]
    if len(matches) != 1:
        choices = ", ".join(f"{each.number} ({each.name})" for each in matches or microphones)
        problem = "several microphones match" if matches else "no microphone matches"
        raise VoxgateError("no_microphone", f"{problem} {wanted!r}; choose one of {choices}")
    return matches[0]


def level_db(samples: Samples) -> float:
    """The RMS level against full scale, with any DC offset left out."""
    return float(20 * np.log10(max(float(samples.std()), 1e-5)))


def is_flat(samples: Samples) -> bool:
    """Whether the samples hold no more than the last bits' flicker, as a muted input does."""
    return bool(np.ptp(samples) <= 2 / _FULL_SCALE)


class _Recorder:
    """Reads the device on a thread, so that neither a busy caller nor a dead device holds it up.

    When the backlog is full the thread stops reading, and the device then reports an overflow.
    """

    def __init__(self, microphone: Microphone) -> None:
        self._microphone = microphone
        backlog = round(_BACKLOG_SECONDS * microphone.rate_hz / BLOCK_FRAMES)
        self._blocks: queue.Queue[Samples | VoxgateError] = queue.Queue(backlog)
        self._stopping = threading.Event()
        self._heard_seconds = 0.0
        self._has_signal = False
        self._stream = _open(microphone)
        self._thread = threading.Thread(target=self._record, name="microphone", daemon=True)
        self._thread.start()

    def chunks(self) -> Iterator[Samples]:
        downmix = Downmix(self._microphone.channels)
        while True:
            try:
                block = self._blocks.get(timeout=_STALLED_AFTER_SECONDS)
            except queue.Empty:
                raise self._lost() from None
            if isinstance(block, VoxgateError):
                raise block
            chunk = downmix(block)
            self._heard_seconds += len(chunk) / self._microphone.rate_hz
            self._has_signal = self._has_signal or not is_flat(chunk)
            if self._heard_seconds >= MUTED_AFTER_SECONDS:
                self.check_signal()
            yield chunk

    def check_signal(self) -> None:
        if self._heard_seconds and not self._has_signal:
            raise VoxgateError(
                "microphone_muted",
                f"the microphone {self._microphone.name!r} sends only silence; unmute it, raise its"
                " input volume, or allow this program to record",
            )

    def stop(self) -> None:
        self._stopping.set()
        with suppress(queue.Empty):
            self._blocks.get_nowait()  # frees the thread, if it waits on a full backlog
        self._thread.join(timeout=1)
        if self._thread.is_alive():
            # It is stuck in the driver, and PortAudio's shutdown would wait for it for ever.
            atexit.unregister(_portaudio()._exit_handler)

    def _record(self) -> None:
        try:
            # An overflow before the first block, common while a device starts, tears no hole.
            block, _ = self._stream.read(BLOCK_FRAMES)
            overflowed = False
            while not overflowed and not self._stopping.is_set():
                self._blocks.put(block / _FULL_SCALE)
                block, overflowed = self._stream.read(BLOCK_FRAMES)
            failure = self._overflow()
        except _portaudio().PortAudioError:
            failure = self._lost()
        finally:
            self._stream.close()
        if not self._stopping.is_set():
            self._blocks.put(failure)

    def _overflow(self) -> VoxgateError:
        return VoxgateError(
            "microphone_overflow",
            f"audio from the microphone {self._microphone.name!r} was lost, because this machine"
            " or the daemon fell behind; try again, with less else running",
        )

    def _lost(self) -> VoxgateError:
        return VoxgateError(
            "microphone_lost",
            f"the microphone {self._microphone.name!r} stopped sending audio; was it unplugged?",
        )


def _open(microphone: Microphone) -> Any:
    portaudio = _portaudio()
    try:
        stream = portaudio.InputStream(
            device=microphone.number,
            samplerate=microphone.rate_hz,
            channels=microphone.channels,
            dtype="int16",
            dither_off=True,
            latency=_DEVICE_BUFFER_SECONDS,
        )
        stream.start()
    except portaudio.PortAudioError as error:
        raise VoxgateError(
            "microphone_unavailable",
            f"cannot open the microphone {microphone.name!r}; it may be unplugged, or held by"
            f" another program ({error.args[0]})",
        ) from error
    return stream


def _portaudio() -> Any:
    """sounddevice loads the system's PortAudio on import, and files need neither."""
    try:
        import sounddevice
    except OSError as error:
        raise VoxgateError(
            "no_portaudio",
            "the microphone needs the PortAudio library; install it"
            " (Debian, Ubuntu, Raspberry Pi OS: sudo apt install libportaudio2)",
        ) from error
    return sounddevice
