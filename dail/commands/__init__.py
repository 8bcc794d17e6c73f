"""One module for each command: its arguments, and the call into the library."""
