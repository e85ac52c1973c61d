import sys
from pathlib import Path

import click
from msgspec.structs import replace

from voxgate import Decision, Health, Running, Speaker
from voxgate.messages import Words
from voxgate_tools.cli import options
from voxgate_tools.cli.deciding import decision_fields, decision_line
from voxgate_tools.cli.live import READ_ALOUD, SPEAK_FREELY, StatusLine, score_gauge
from voxgate_tools.cli.output import note, print_json
from voxgate_tools.demo.play import Result, fetch_model, play
from voxgate_tools.microphone import find_microphone

_INDENT = "   "
_UNWATCHED_SPEED = 20
_NEXT_STEPS = """
The folder and its voiceprints are gone. For a daemon of your own:
   voxgate serve
   voxgate enroll NAME --consent "how they agreed"
   voxgate verify NAME"""


@click.command()
@click.option("--mic", is_flag=True, help="Enroll and verify your own voice.")
@click.option(
    "--preset",
    type=click.Choice(["default", "lite", "digits", "door"]),
    help="Show this preset alone. Otherwise: default, and then without --mic, digits.",
)
@options.model
@options.device
@options.as_json
def command(
    mic: bool, preset: str | None, model: Path | None, device: str | None, as_json: bool
) -> None:
    """Start a daemon on a temporary folder, enroll a voice, and try it and an impostor.

    It needs no microphone and no network. It exits with 1 if the speaker was not let in, or an
    impostor was.
    """
    user = find_microphone(device) if mic else None
    speed = 1 if sys.stderr.isatty() else _UNWATCHED_SPEED
    presets = [preset] if preset else ["default"] if mic else ["default", "digits"]
    if model is None and preset != "lite":
        model = fetch_model()
    results: list[Result] = []
    with Narrator(to_stderr=as_json) as narrator:
        for name in presets:
            narrator.act("Prompted digits" if name in ("digits", "door") else "Free speech")
            results += play(name, model, user, speed, narrator)
        narrator.close()
    if as_json:
        print_json(
            [
                {"preset": r.preset, "scene": r.scene, "expected": r.expected}
                | decision_fields(r.decision)
                for r in results
            ]
        )
    if not all(result.went_right for result in results):
        note("\nvoxgate: not every decision was the right one; `voxgate doctor` may say why")
        raise SystemExit(1)


class Narrator(StatusLine):
    """Numbers the scenes, and leaves each look on a line of its own, so the score has a trail."""

    def __init__(self, *, to_stderr: bool) -> None:
        super().__init__(indent=_INDENT)
        self._to_stderr = to_stderr
        self._scenes = 0
        self._users_turn = self._user_has_spoken = self._has_looked = False
        self._notice: str | None = None

    def act(self, title: str) -> None:
        self._scenes = 0
        self._print(click.style(f"\n{title}\n{'━' * len(title)}", fg="cyan", bold=True))

    def scene(self, title: str, *, live: bool = False) -> None:
        self._scenes += 1
        self._users_turn = live
        self.reset()
        self._print(click.style(f"\n{self._scenes}. {title}", bold=True))
        if live and sys.stdin.isatty():
            click.pause(f"{_INDENT}Press any key when you are ready.", err=True)

    def prompt(self, words: Words) -> None:
        self._has_looked = False
        if words:
            self._print(f"{_INDENT}Say: {click.style(' '.join(words), bold=True)}")
        elif self._users_turn:
            self.remark(SPEAK_FREELY if self._user_has_spoken else READ_ALOUD)
            self._user_has_spoken = True

    def running(self, look: Running) -> None:
        if not self._has_looked:  # where every score starts: no evidence either way
            self._print(_INDENT + score_gauge(replace(look, score=0.0, speech_seconds=0.0)))
        self._has_looked = True
        self._print(_INDENT + score_gauge(look))

    def started(self, health: Health) -> None:
        self._notice = self._notice or health.notice
        model = f"the neural model {health.model}" if health.model else "no neural model"
        self._print(f"{_INDENT}Preset {health.preset}, with {model}.")
        self._print(f"{_INDENT}Set to let in at most 1 impostor in {1 / health.target_far:,.0f}.")

    def enrolled(self, speaker: Speaker, speech_seconds: float) -> None:
        self._print(f"{_INDENT}Enrolled from {speech_seconds:.0f} s of speech. No audio is kept.")

    def decided(self, decision: Decision) -> None:
        self._print(_INDENT + decision_line(decision))

    def close(self) -> None:
        self._print(_NEXT_STEPS)
        if self._notice:
            self._print("\n" + click.wrap_text(f"Note: {self._notice}."))

    def _print(self, line: str) -> None:
        self.clear()
        click.echo(line, err=self._to_stderr)
