"""`voxgate console`: a local web page in front of the public client."""
