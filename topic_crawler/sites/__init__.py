"""A model of each site: its templates, and where each has its text, headline and date."""
