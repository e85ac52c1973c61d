"""The voxgate client."""

from voxgate.errors import VoxgateError

__all__ = ["VoxgateError"]
