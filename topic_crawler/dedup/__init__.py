"""Seen before? A multi-layer Bloom filter for URLs, and four near-duplicate detectors for text."""
