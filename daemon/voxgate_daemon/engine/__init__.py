"""Requests in, replies out, with no sockets. The server and replay are shells around it."""
