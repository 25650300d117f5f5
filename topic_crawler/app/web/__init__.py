"""The local site and its JSON API: search, watch a crawl, and review pages."""
