"""A crawl as files: JSON lines, CSV, Parquet, WARC, GraphML, and lists of URLs."""
