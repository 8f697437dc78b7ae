"""Commands and their wiring, the local services, and the demo."""
