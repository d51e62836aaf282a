"""Training: from a labelled cohort to a model. The running daemon never imports this."""
