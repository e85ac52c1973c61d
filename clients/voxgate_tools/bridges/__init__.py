"""Pass a door's decisions on to other systems. Each bridge is a client of the daemon."""
