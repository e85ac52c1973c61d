"""The calls that both clients offer, each under the same name."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from voxgate import messages
from voxgate.conversation import Conversation, Steps
from voxgate.errors import VoxgateError
from voxgate.messages import Done, Event, Health, Progress, Speaker, Speakers
from voxgate.names import clean_name
from voxgate.streams import AttemptSteps, EnrollmentSteps, OnRunning, Samples, Stream, whole_rate


def health(conversation: Conversation) -> Steps[Health]:
    """What the daemon runs, and who it takes this client to be."""
    return conversation.ask(messages.GetHealth, Health)


def verify(
    conversation: Conversation, name: str, rate: float, *, on_running: OnRunning | None = None
) -> Steps[AttemptSteps]:
    """Ask whether the audio to come is `name`'s voice."""
    request = partial(messages.Verify, name=clean_name(name), rate=whole_rate(rate))
    return (yield from AttemptSteps(conversation, on_running).open(request))


def identify(
    conversation: Conversation, rate: float, *, on_running: OnRunning | None = None
) -> Steps[AttemptSteps]:
    """Ask whose voice the audio to come is. The answer may be nobody."""
    request = partial(messages.Identify, rate=whole_rate(rate))
    return (yield from AttemptSteps(conversation, on_running).open(request))


def enrollment(
    conversation: Conversation,
    name: str,
    *,
    consent: str,
    replace: bool = False,
    add: bool = False,
    unused_days: float | None = None,
) -> Steps[EnrollmentSteps]:
    """Enroll clip by clip, with progress and prompts. The options are those of `enroll`."""
    name, steps = clean_name(name), EnrollmentSteps(conversation)
    id = steps.stream.exchange.id
    yield from steps.stream.open(messages.Enroll(id, name, consent, replace, add, unused_days))
    return steps


def enroll(
    conversation: Conversation,
    name: str,
    clips: Sequence[Samples] | Samples,
    rate: float | Sequence[float],
    *,
    consent: str,
    transcripts: Sequence[Sequence[str] | str] | None = None,
    replace: bool = False,
    add: bool = False,
    unused_days: float | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Steps[Speaker]:
    """Enroll from recordings, with one rate or one for each.

    An existing name needs `replace`, or `add` to extend its voiceprint. Prompted presets need
    `transcripts`. The voiceprint is deleted after `unused_days` without an accept.
    """
    single = isinstance(clips, np.ndarray | bytes)
    recordings: Sequence[Samples] = [clips] if single else list(clips)  # type: ignore[list-item, arg-type]
    rates = rate if isinstance(rate, Sequence) else [whole_rate(rate)] * len(recordings)
    transcripts = [()] * len(recordings) if transcripts is None else transcripts
    if not len(recordings) == len(rates) == len(transcripts):
        raise VoxgateError("bad_message", "give as many rates and transcripts as clips")
    steps = yield from enrollment(
        conversation, name, consent=consent, replace=replace, add=add, unused_days=unused_days
    )
    try:
        for samples, clip_rate, words in zip(recordings, rates, transcripts, strict=True):
            if (yield from steps.begin_clip(clip_rate, words)) and not words:
                message = "this preset prompts: give each clip's transcript, or use the microphone"
                raise VoxgateError("transcript_needed", message)
            yield from steps.feed(samples)
            progress = yield from steps.end_clip()
            if on_progress:
                on_progress(progress)
        return (yield from steps.finish())
    finally:
        steps.stream.close()


def speakers(conversation: Conversation, limit: int | None = None) -> Steps[list[Speaker]]:
    """Everyone enrolled, by name, or the first `limit` of them."""
    found: list[Speaker] = []
    while True:
        request = partial(messages.ListSpeakers, after=found[-1].name if found else "")
        page = yield from conversation.ask(request, Speakers)
        found += page.speakers
        if not page.more or (limit is not None and len(found) >= limit):
            return found[:limit]


def speaker(conversation: Conversation, name: str) -> Steps[Speaker]:
    """One speaker's consent, expiry, standing and lockout."""
    request = partial(messages.ShowSpeaker, name=clean_name(name))
    return (yield from conversation.ask(request, Speakers)).speakers[0]


def export_speaker(
    conversation: Conversation, name: str, *, with_pack: bool = True
) -> Steps[bytes]:
    """The voiceprint and its consent, unencrypted. With its pack it opens in any daemon."""
    request = partial(messages.ExportSpeaker, name=clean_name(name), with_pack=with_pack)
    return (yield from conversation.ask(request, messages.Exported)).data


def import_speaker(
    conversation: Conversation, data: bytes, *, name: str | None = None, replace: bool = False
) -> Steps[Speaker]:
    """Store what `export_speaker` gave, under its own name or another."""
    stream = Stream(conversation)
    try:
        yield from stream.open(messages.ImportSpeaker(stream.exchange.id, name, replace))
        yield from stream.send("export", data)
        return (yield from stream.save())
    finally:
        stream.close()


def delete(conversation: Conversation, name: str) -> Steps[None]:
    """Erase a voiceprint."""
    yield from conversation.ask(partial(messages.DeleteSpeaker, name=clean_name(name)), Done)


def unlock(conversation: Conversation, name: str) -> Steps[None]:
    """Clear a speaker's failures and lockout."""
    yield from conversation.ask(partial(messages.UnlockSpeaker, name=clean_name(name)), Done)


def history(conversation: Conversation, limit: int = 50) -> Steps[list[Event]]:
    """The latest decisions (500 at most), oldest first, all marked as past."""
    reply = yield from conversation.ask(partial(messages.History, limit=limit), messages.Events)
    return list(reply.events)
