"""The one exception that voxgate raises for a refusal."""


class VoxgateError(Exception):
    """A refusal. Programs read `code`, which is stable; people read `message`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message
