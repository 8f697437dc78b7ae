"""Everything in Redis: the photos, the counters derived from them, and the published graph."""
