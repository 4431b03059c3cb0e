class Refusal(Exception):
    """Something a person asked for cannot be done. The message names the cause and is shown to them as it is."""
