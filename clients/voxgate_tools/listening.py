"""Audio streamed to the daemon until it decides."""

from contextlib import AbstractContextManager
from typing import Protocol

from voxgate import Attempt, Client, Decision, Progress, Running
from voxgate.messages import Words
from voxgate_tools.audio import Audio, Samples, open_audio


class Source(Protocol):
    """Someone who speaks when asked: a person at a microphone, or a voice of the demo."""

    @property
    def rate_hz(self) -> int: ...

    def listen(self, prompt: Words) -> AbstractContextManager[Audio]: ...


class View(Protocol):
    """What the person who speaks gets to see."""

    def prompt(self, words: Words) -> None:
        """It is time to speak: these words, or with none, anything."""

    def heard(self, chunk: Samples) -> None: ...

    def running(self, look: Running) -> None: ...

    def progress(self, progress: Progress) -> None: ...

    def remark(self, text: str) -> None: ...


def decide_live(client: Client, name: str | None, source: Source, view: View) -> Decision:
    """Verify `name`, or with None identify, by listening until the daemon has heard enough."""
    with _begin(client, name, source.rate_hz, view) as attempt:
        # Recording starts after the prompt, which a loudspeaker may be saying.
        view.prompt(attempt.prompt)
        with source.listen(attempt.prompt) as audio:
            for chunk in audio.chunks:
                view.heard(chunk)
                attempt.feed(chunk)
                if attempt.done:
                    break
        return attempt.finish()


def decide_file(client: Client, name: str | None, path: str, view: View) -> Decision:
    """The same for a file or a pipe, which is read no further than the decision."""
    begun: list[Attempt] = []  # the attempt needs the audio's rate, so it comes second
    with (
        open_audio(path, enough=lambda: any(each.done for each in begun)) as audio,
        _begin(client, name, audio.rate_hz, view) as attempt,
    ):
        begun.append(attempt)
        if attempt.prompt:
            view.prompt(attempt.prompt)
        for chunk in audio.chunks:
            attempt.feed(chunk)
            if attempt.done:
                break
        return attempt.finish()


def _begin(client: Client, name: str | None, rate_hz: int, view: View) -> Attempt:
    if name is None:
        return client.identify(rate_hz, on_running=view.running)
    return client.verify(name, rate_hz, on_running=view.running)
