"""The calls that finish in one go. Both clients offer each of them under the same name."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from voxgate import messages
from voxgate.conversation import Conversation, Steps
from voxgate.errors import VoxgateError
from voxgate.messages import Done, Event, Health, Progress, Speaker, Speakers
from voxgate.names import clean_name
from voxgate.streams import EnrollmentSteps, Samples, Stream, whole_rate


def health(conversation: Conversation) -> Steps[Health]:
    """What the daemon runs, and who it takes this client to be."""
    return conversation.ask(messages.GetHealth, Health)


def open_enrollment(
    enrollment: EnrollmentSteps,
    name: str,
    consent: str,
    replace: bool,
    add: bool,
    unused_days: float | None,
) -> Steps[None]:
    id = enrollment.stream.exchange.id
    yield from enrollment.stream.open(messages.Enroll(id, name, consent, replace, add, unused_days))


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
    name = clean_name(name)
    single = isinstance(clips, np.ndarray | bytes)
    recordings: Sequence[Samples] = [clips] if single else list(clips)  # type: ignore[list-item, arg-type]
    rates = rate if isinstance(rate, Sequence) else [whole_rate(rate)] * len(recordings)
    transcripts = [()] * len(recordings) if transcripts is None else transcripts
    if not len(recordings) == len(rates) == len(transcripts):
        raise VoxgateError("bad_message", "give as many rates and transcripts as clips")
    enrollment = EnrollmentSteps(conversation)
    try:
        yield from open_enrollment(enrollment, name, consent, replace, add, unused_days)
        for samples, clip_rate, words in zip(recordings, rates, transcripts, strict=True):
            if (yield from enrollment.begin_clip(clip_rate, words)) and not words:
                message = "this preset prompts: give each clip's transcript, or use the microphone"
                raise VoxgateError("transcript_needed", message)
            yield from enrollment.feed(samples)
            progress = yield from enrollment.end_clip()
            if on_progress:
                on_progress(progress)
        return (yield from enrollment.finish())
    finally:
        enrollment.stream.close()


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
