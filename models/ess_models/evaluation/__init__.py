"""Honest evaluation: folds by patient, metrics, the report, certification and comparison."""
