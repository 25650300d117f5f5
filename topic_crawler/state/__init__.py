"""What a crawl is at one moment: its setup, its counters, its model and its link graph."""
