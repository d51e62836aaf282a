"""The operator's page, and the server that joins it to the daemon."""
