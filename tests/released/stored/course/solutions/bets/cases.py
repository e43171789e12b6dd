def table(rng, size):
    return (rng.uniform(0.1, 1, (size + 1, size + 2)),)
