"""Statistics on plain arrays. Each formula takes a sample and a matrix of patient weights, one column per draw."""
