"""PDFs and office files as plain HTML."""
