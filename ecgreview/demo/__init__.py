"""A populated, simulated study to try the product on."""
