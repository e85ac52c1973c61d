"""The maths of speaker verification, on arrays, and the packs trained with it."""
