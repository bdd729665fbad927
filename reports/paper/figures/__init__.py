"""Charts in matplotlib: files at the width of a paper's column, or on a user's own axes."""
