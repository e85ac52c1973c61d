"""A virtual ALSA microphone that a test speaks into. Use `pytest_plugins = ["microphones"]`.

ALSA's `file` plugin records from a FIFO, which a thread fills. PortAudio lists devices once per
process, so the program under test is a child, started with `microphone.environment`.
"""

import collections
import contextlib
import ctypes.util
import fcntl
import os
import select
import sys
import termios
import threading

import numpy as np
import pytest
import soxr

from needs import need
from voxgate_tools.microphone import BLOCK_FRAMES

DEVICE_RATE_HZ = 44_100  # what PortAudio picks for a device that can do any rate
SPEECH_SPEED = 8  # times real time; the room between utterances passes in real time

ALSA_CONFIG = """
pcm.default {{
    type file
    slave.pcm {{ type null }}
    file "/dev/null"
    infile "{fifo}"
}}
"""


class VirtualMicrophone:
    """Hears a quiet room until it is told to `say` something."""

    def __init__(self, folder):
        fifo, config = folder / "microphone.fifo", folder / "asound.conf"
        os.mkfifo(fifo)
        config.write_text(ALSA_CONFIG.format(fifo=fifo))
        self.environment = {"ALSA_CONFIG_PATH": str(config)}
        self.muted = False
        self._speech = collections.deque()
        self._blocks_said = 0
        self._unplugged = threading.Event()
        self._rng = np.random.default_rng(0)
        reader = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)  # lets the next open return
        self._pipe = os.open(fifo, os.O_WRONLY)
        os.close(reader)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def say(self, samples, rate_hz=16_000):
        """Speak once the device records. What is unsaid when it is closed again is dropped."""
        resampled = soxr.resample(samples, rate_hz, DEVICE_RATE_HZ)
        padded = np.pad(resampled, (0, -len(resampled) % BLOCK_FRAMES))
        self._blocks_said = 0
        self._speech = collections.deque(padded.reshape(-1, BLOCK_FRAMES))

    def unplug(self):
        """Send nothing more, as a device does that has been pulled out."""
        self._unplugged.set()
        self._thread.join()

    def close(self):
        self.unplug()
        os.close(self._pipe)

    def _run(self):
        block_seconds = BLOCK_FRAMES / DEVICE_RATE_HZ
        poller = select.poll()
        poller.register(self._pipe, select.POLLERR)
        while not self._unplugged.wait(block_seconds / (SPEECH_SPEED if self._speech else 1)):
            if poller.poll(0):  # nobody has the device open
                if self._blocks_said > 1:  # so it was read from, and not merely probed
                    self._speech.clear()
            elif not self._unread_bytes():
                self._write_block()

    def _write_block(self):
        # Whole blocks only: the plugin takes a short read for a full one.
        block = self._rng.normal(0, 3e-4, BLOCK_FRAMES)
        if self._speech:
            block += self._speech.popleft()
            self._blocks_said += 1
        pcm = (np.clip(block, -1, 1) * (0 if self.muted else 32767)).astype("<i2")
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, pcm.repeat(2).tobytes())

    def _unread_bytes(self):
        return int.from_bytes(fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


@pytest.fixture
def microphone(tmp_path):
    need(sys.platform == "linux" and ctypes.util.find_library("portaudio"), "PortAudio with ALSA")
    device = VirtualMicrophone(tmp_path)
    yield device
    device.close()
