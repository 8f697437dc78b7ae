"""A live graph of what can be seen where, from geotagged photos."""
