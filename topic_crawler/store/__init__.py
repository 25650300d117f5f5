"""All durable state, on SQLite or PostgreSQL, and a crawl's setup and model as read from it."""
