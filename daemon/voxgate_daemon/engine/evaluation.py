"""How replay steers a throwaway engine. It is given in Python: no message or setting reaches it."""

from collections.abc import Mapping

from msgspec import Struct


class Plan(Struct, frozen=True):
    """One test. With `to_the_end` every model gets a trial; without, the first is verified live."""

    models: tuple[str, ...]
    prompt: tuple[str, ...] = ()
    to_the_end: bool = True


type Evaluation = Mapping[str, Plan]
"""Plans by the name that the client claims. With any at all, nothing locks out or is too long."""
