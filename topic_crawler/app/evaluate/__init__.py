"""Replays a frozen web through the crawl's own frontier, and compares strategies on it."""
