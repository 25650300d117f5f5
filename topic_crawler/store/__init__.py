"""All durable state, behind one interface on SQLite and PostgreSQL."""
