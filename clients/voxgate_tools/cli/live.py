"""The level meter, the running score and the progress of an enrollment, on a terminal."""

import math
import os
import sys
from typing import Self

import click

from voxgate import Progress, Running
from voxgate.messages import Words
from voxgate_tools.advice import explain
from voxgate_tools.audio import Samples
from voxgate_tools.cli.output import note, printable
from voxgate_tools.microphone import CLIPS_AT, is_flat, level_db

SPEAK_FREELY = "Speak now: a sentence or two, in your usual voice."
READ_ALOUD = """\
Talk in your usual voice until the bar is full. Say anything, or read this:

  The harbour was quiet when the first ferry came in. Gulls circled above the
  fish market, and a baker carried warm loaves across the square. My usual
  journey to work takes about half an hour. I walk through the orchard, cross
  the old railway bridge, and catch a yellow bus outside the library. On rainy
  Thursdays I choose to stay at home, make a pot of tea and enjoy a good book.
"""

_METER_CELLS, _METER_FLOOR_DB = 12, -66.0
_GAUGE_CELLS, _BAR_CELLS = 21, 20
_CLEAR_LINE = "\r\x1b[K"
# With wrapping off, a narrow terminal cuts the line short instead of scrolling.
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"


class StatusLine:
    """A `View` that redraws one line on stderr. Off a terminal it prints only prompts."""

    def __init__(self, invitation: str = SPEAK_FREELY, indent: str = "") -> None:
        self._invitation = invitation
        self._indent = indent
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._meter = self._state = self._drawn = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()

    def prompt(self, words: Words) -> None:
        self.clear()
        if words:
            spoken = click.style(printable(" ".join(words)), bold=True)
            click.echo(f"{self._indent}Say: {spoken}", err=True)
        elif self._invitation:
            self.remark(self._invitation)

    def heard(self, chunk: Samples) -> None:
        self._meter = level_meter(chunk)
        self._draw()

    def running(self, look: Running) -> None:
        self._state = score_gauge(look)
        self._draw()

    def progress(self, progress: Progress) -> None:
        self._state = enrollment_bar(progress)
        self._draw()

    def remark(self, text: str) -> None:
        self.clear()
        note("\n".join(self._indent + line for line in text.split("\n")))

    def reset(self) -> None:
        """Forget the last speaker's level and score."""
        self._meter = self._state = ""

    def clear(self) -> None:
        if self._drawn:
            click.echo(_CLEAR_LINE, err=True, nl=False)
        self._drawn = ""

    def _draw(self) -> None:
        line = self._indent + "  ".join(part for part in (self._meter, self._state) if part)
        if self._live and line != self._drawn:
            click.echo(f"{_CLEAR_LINE}{_WRAP_OFF}{line}{_WRAP_ON}", err=True, nl=False)
            self._drawn = line


def level_meter(chunk: Samples) -> str:
    level = level_db(chunk)
    lit = round(_METER_CELLS * min(max(1 - level / _METER_FLOOR_DB, 0), 1))
    clipped = abs(chunk).max() >= CLIPS_AT
    label = "muted?" if is_flat(chunk) else "clips!" if clipped else f"{level:3.0f} dB"
    cells = click.style("▮" * lit, fg="red" if clipped else "green")
    return f"{cells}{click.style('▯' * (_METER_CELLS - lit), dim=True)} {label}"


def score_gauge(look: Running) -> str:
    """The score between its two thresholds, or for a client without scores, the speech so far."""
    speech = f"{look.speech_seconds:4.1f} s of speech"
    if look.score is None or look.accept_at is None or look.reject_at is None:
        return speech
    score, low, high = look.score, look.reject_at, look.accept_at
    share = (score - low) / (high - low) if 0 < high - low < math.inf else 0.5
    cell = round(min(max(share, 0), 1) * (_GAUGE_CELLS - 1))
    colour = "green" if score >= high else "red" if score <= low else "yellow"
    before, after = (click.style("─" * n, dim=True) for n in (cell, _GAUGE_CELLS - 1 - cell))
    marker = click.style("●", fg=colour, bold=True)
    return f"reject {before}{marker}{after} accept {score:+5.1f} {speech}"


def enrollment_bar(progress: Progress) -> str:
    filled = int(_BAR_CELLS * min(progress.percent, 100) / 100)
    bar = click.style("━" * filled, fg="cyan") + click.style("─" * (_BAR_CELLS - filled), dim=True)
    # Being short of speech is what the bar shows, and wrong words get a remark of their own.
    problem = progress.problem
    trouble = explain(problem) if problem and problem not in ("too_short", "wrong_words") else ""
    return f"{bar} {progress.percent:3.0f}% {click.style(printable(trouble), fg='yellow')}"
