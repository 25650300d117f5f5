"""The loops of a live run that need no Scrapy: committing, learning and reporting."""
