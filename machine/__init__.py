"""This machine's cache folder, the programs installed in it, and file locks."""
