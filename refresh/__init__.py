"""From the counters to a published version, and checking both against the photos."""
