"""What one execution shows: where shares went, what never ran, and what went wrong."""
