"""How on-topic a page is, and which link to fetch next: naive Bayes, HITS and Dewey classes."""
