"""HTTP without Scrapy: the client, delays, robots.txt, redirects, advisors and SearXNG."""
