"""Statistics in plain numpy. Each formula takes a sample and a matrix of patient weights, one column per draw."""
