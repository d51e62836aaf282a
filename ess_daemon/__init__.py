"""The daemon, its client, the study tools and the command line."""
