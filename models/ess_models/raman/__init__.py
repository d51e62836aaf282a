"""Raman spectra: saturation, cosmic spikes and backgrounds. The daemon imports none of it."""
