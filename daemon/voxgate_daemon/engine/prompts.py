"""The words that a speaker is asked to say."""

import secrets
from collections.abc import Sequence

_random = secrets.SystemRandom()


def draw_prompt(vocabulary: Sequence[str], length: int) -> tuple[str, ...]:
    """Every string is equally likely, so a recording of one is worth as little as it can be."""
    return tuple(_random.choice(vocabulary) for _ in range(length)) if vocabulary else ()


def draw_enrollment_prompt(
    vocabulary: Sequence[str], length: int, missing: Sequence[str]
) -> tuple[str, ...]:
    """As many of the missing words as fit, among others, in random order."""
    words = _random.sample(missing, min(length, len(missing)))
    others = [word for word in vocabulary if word not in words]
    words += _random.sample(others, min(length - len(words), len(others)))
    _random.shuffle(words)
    return tuple(words)
