"""Bytes to a page: decoding, links with their context, main text and metadata."""
