"""The door client: a claimed name in; a prompt, the microphone and a decision out."""
