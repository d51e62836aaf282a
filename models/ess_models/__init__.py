"""Everything from reflectance to decision: the model file, its runtime, and training."""
