"""How the door talks: on the terminal, through a loudspeaker, and to a display over MQTT."""

from collections.abc import Callable

import click

from voxgate import Decision, VoxgateError
from voxgate.messages import Words
from voxgate_tools.advice import explain
from voxgate_tools.cli.deciding import decision_fields, decision_line
from voxgate_tools.cli.live import SPEAK_FREELY, StatusLine
from voxgate_tools.cli.output import print_json, printable, styled_outcome
from voxgate_tools.door.loudspeaker import Loudspeaker

type Display = Callable[[dict[str, object]], object]

_WAIT_CODES = {"locked", "rate_limited", "overloaded"}


class DoorPanel(StatusLine):
    """The display never learns a name, which may be a PIN, or tells an accept from a reject.

    Only a bridge may pass on an accept, since only there is it checked against the daemon's record.
    """

    def __init__(
        self, door: str, as_json: bool, loudspeaker: Loudspeaker | None, display: Display
    ) -> None:
        super().__init__()
        self._door = door
        self._as_json = as_json
        self._loudspeaker = loudspeaker
        self._display = display

    def ready(self) -> None:
        if self._as_json:
            print_json({"event": "ready", "door": self._door})
        else:
            self.remark(f"{self._door}: waiting for a name")

    def prompt(self, words: Words) -> None:
        text = f"Say: {', '.join(words)}" if words else SPEAK_FREELY
        event: dict[str, object] = {"event": "prompt", "words": words, "text": text}
        self.reset()
        super().prompt(words)
        if self._as_json:
            print_json(event)
        self._display(event)
        self._say(text)

    def decided(self, decision: Decision) -> None:
        self._report({"event": "decision", **decision_fields(decision)}, decision_line(decision))
        advice = f"{explain(decision.reason).capitalize()}."
        self._display({"event": "done", "text": advice if decision.outcome == "undecided" else ""})
        self._say(
            {"accept": "Thank you.", "reject": "Not recognized."}.get(decision.outcome, advice)
        )

    def failed(self, error: VoxgateError) -> None:
        self._report(
            {"event": "error", "error": error.code, "message": error.message},
            f"{styled_outcome('error')}  {printable(error.message)}",
        )
        text = "Please wait, then try again." if error.code in _WAIT_CODES else "That did not work."
        self._display({"event": "done", "text": text})
        self._say(text)

    def _report(self, event: dict[str, object], line: str) -> None:
        self.clear()
        if self._as_json:
            print_json(event)
        else:
            click.echo(line)

    def _say(self, text: str) -> None:
        try:
            if self._loudspeaker:
                self._loudspeaker.say(text)
        except VoxgateError as error:
            self.remark(error.message)  # the text is on the screen too
