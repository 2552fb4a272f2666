"""The one kind of error that is shown to a person as it is."""


class Refusal(Exception):
    """We will not or cannot do this. The message says why and names the next step."""
