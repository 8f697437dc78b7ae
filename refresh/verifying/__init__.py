"""The parts of `verify`. refresh/verify.py puts them in order."""
