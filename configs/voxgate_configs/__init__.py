"""The presets that ship with voxgate."""
