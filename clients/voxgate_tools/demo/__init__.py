"""`voxgate demo`: a real daemon on a temporary folder, and synthetic voices to try it with."""
