"""The error that a user can mend."""


class InputError(ValueError):
    """A wrong file, option or setting. The message names the place and the mend."""
