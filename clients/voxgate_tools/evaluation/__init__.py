"""Measuring voxgate on recorded speech: corpora, protocols, replay, metrics and reports."""
