"""Training digit packs, and the projection-model paper's tables."""
