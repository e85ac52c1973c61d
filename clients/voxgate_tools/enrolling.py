"""Enrollment from recordings, and guided enrollment of someone who is there."""

from collections.abc import Sequence
from itertools import zip_longest

from voxgate import Enrollment, Progress, Speaker, VoxgateError
from voxgate.messages import Words
from voxgate_tools.advice import explain
from voxgate_tools.audio import open_audio
from voxgate_tools.listening import Source, View

MOST_MISSES_IN_A_ROW = 4
# How long to go on listening without new speech: with too little so far, and with enough.
_PATIENCE_SECONDS = {False: 12.0, True: 4.0}
_LONGEST_ANSWER_SECONDS = 15.0
_LONGEST_TALK_SECONDS = 90.0


def enroll_files(
    enrollment: Enrollment, paths: Sequence[str], transcripts: Sequence[str], view: View
) -> Speaker:
    """Prompted presets need a transcript for each file; the others need none."""
    if transcripts and len(transcripts) != len(paths):
        raise VoxgateError("transcript_needed", "give --words once for each file, in their order")
    for path, transcript in zip_longest(paths, transcripts, fillvalue=""):
        with open_audio(path) as audio:
            if enrollment.begin_clip(audio.rate_hz, _words(transcript)) and not transcript:
                raise VoxgateError(
                    "transcript_needed",
                    "this daemon enrolls on spoken digits: leave out the files to be guided at"
                    " the microphone, or give each file's digits with --words",
                )
            for chunk in audio.chunks:
                enrollment.feed(chunk)
                view.progress(enrollment.progress)
        progress = enrollment.end_clip()
        if progress.problem == "wrong_words":
            raise VoxgateError("wrong_words", f"{audio.name} does not say {transcript!r}")
        if progress.problem not in (None, "too_short"):
            view.remark(f"{audio.name}: {explain(progress.problem)}")
        view.progress(progress)
    return enrollment.finish()


def enroll_live(enrollment: Enrollment, source: Source, view: View) -> Speaker:
    """One stretch of free speech, or prompt after prompt until every digit is covered."""
    misses = 0
    while True:
        earlier_percent = enrollment.progress.percent
        prompt = enrollment.begin_clip(source.rate_hz)
        view.prompt(prompt)
        progress = _record_clip(enrollment, prompt, source, view)
        view.progress(progress)
        if not prompt or progress.percent >= 100:
            return enrollment.finish()
        if progress.percent > earlier_percent:
            misses = 0
            continue
        misses += 1
        problem = progress.problem or "wrong_words"
        if misses == MOST_MISSES_IN_A_ROW:
            if progress.enough:
                return enrollment.finish()
            message = f"nothing was enrolled after {misses} tries in a row: {explain(problem)}"
            raise VoxgateError(problem, message)
        view.remark(f"Once more: {explain(problem)}.")


def _record_clip(enrollment: Enrollment, prompt: Words, source: Source, view: View) -> Progress:
    longest_seconds = _LONGEST_ANSWER_SECONDS if prompt else _LONGEST_TALK_SECONDS
    earlier = progress = enrollment.progress
    seconds = spoke_at = 0.0
    with source.listen(prompt) as audio:
        for chunk in audio.chunks:
            view.heard(chunk)
            enrollment.feed(chunk)
            seconds += len(chunk) / audio.rate_hz
            if enrollment.progress.speech_seconds > progress.speech_seconds:
                spoke_at = seconds
            progress = enrollment.progress
            view.progress(progress)
            # Until the daemon reports on this clip, `progress` is still the last clip's.
            said = progress.clip_done and progress is not earlier
            gone_quiet = seconds - spoke_at > _PATIENCE_SECONDS[progress.enough and not prompt]
            if (said if prompt else progress.percent >= 100) or gone_quiet:
                break
            if seconds > longest_seconds:
                break
    return enrollment.end_clip()


def _words(transcript: str) -> list[str]:
    """People type digits as "3 8 1", "3,8,1" or "381"."""
    tokens = transcript.replace(",", " ").replace("-", " ").split()
    return [
        word
        for token in tokens
        for word in ([str(int(digit)) for digit in token] if token.isdecimal() else [token])
    ]
