"""Training packs: the speech gate, the scorers, and their calibration."""
