"""The simulated bench: emulated devices beneath the real drivers, and simulated tissue."""
