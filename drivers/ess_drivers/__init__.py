"""Spectrometer, controller and pedal drivers, and the burst that they take together."""
