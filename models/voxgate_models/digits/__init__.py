"""Prompted digits: phone HMMs, forced alignment, the word check and text-dependent voice models."""
