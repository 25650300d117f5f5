"""Bytes to a `Page`: decoding, URLs, links with their context, main text, words."""
