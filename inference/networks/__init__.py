"""Running a network, here or on Triton."""
