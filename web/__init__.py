"""The graph for those outside: the HTTP API, the map page, and the export formats."""
