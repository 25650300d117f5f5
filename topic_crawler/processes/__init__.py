"""The child processes that parse responses and fit models."""
