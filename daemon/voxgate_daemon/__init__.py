"""The daemon: attempts, policy and engine, the store, and the sockets around them."""
