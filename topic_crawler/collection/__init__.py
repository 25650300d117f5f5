"""Giving out what a crawl has kept: search, exports and changes."""
