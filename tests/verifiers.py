"""Enrolling and verifying through a Verifier, with no engine around it."""


def enroll(verifier, clips, earlier=None):
    enrollment = verifier.enrollment(earlier)
    for clip in clips:
        enrollment.begin_clip(16000)
        enrollment.feed(clip)
        enrollment.end_clip()
    return enrollment.finish()


def decide(attempt, *chunks):
    for chunk in chunks:
        attempt.feed(chunk)
    return attempt.finish()


class Gallery(dict):
    """Voiceprints by name, standing in for `size` enrolled speakers."""

    size = 0

    def count(self):
        return self.size or len(self)

    def candidates(self, vector, limit):
        return self
