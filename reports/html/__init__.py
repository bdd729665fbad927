"""The page, and a result in a notebook."""
