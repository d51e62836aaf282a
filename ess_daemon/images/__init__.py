"""The watcher that gives each lesion a second opinion from its stills. Needs the `images` extra."""
