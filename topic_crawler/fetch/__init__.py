"""HTTP without Scrapy: the client, host delays, robots.txt, statuses and redirects."""
