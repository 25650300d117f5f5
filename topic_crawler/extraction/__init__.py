"""Bytes to a page: decoding, links, main text and metadata, helped by each site's templates."""
