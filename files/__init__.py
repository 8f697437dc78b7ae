"""The files that people have. Every reader gives rows of the event contract's JSON."""
