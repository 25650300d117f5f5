"""Committing what was fetched: verdicts, duplicates, texts, and pages for delivery."""
