"""The `topic` spider."""
