"""Changing the design of a study that exists. These steps reach into its reads and its responses alike."""
