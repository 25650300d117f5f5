"""Looking at a crawl and changing its course, whether it is running or stopped."""
