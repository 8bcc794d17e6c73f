"""Plain data and files: errors, random streams, storage, specs and episodes."""
