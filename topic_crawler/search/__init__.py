"""Full-text search over a crawl."""
