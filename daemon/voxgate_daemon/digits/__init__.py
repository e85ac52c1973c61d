"""Prompted digits: the right voice, saying the digits that the daemon has just drawn."""

from voxgate_daemon.digits.system import PromptedSystem

__all__ = ["PromptedSystem"]
