"""A response to a page with its words, fingerprint and links. It needs no store."""
