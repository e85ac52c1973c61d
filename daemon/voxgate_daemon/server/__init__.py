"""The daemon's process: sockets, authentication, workers, metrics and logs."""
