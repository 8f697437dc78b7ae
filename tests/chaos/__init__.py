"""A seeded run of real workers on real servers, under every fault that we promise to survive."""
