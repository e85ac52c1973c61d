"""Command line, microphone, evaluation, training, bridges and console."""
