"""Commands that run the services, or check on them."""
