"""What `check` and `compare` do to a target."""
