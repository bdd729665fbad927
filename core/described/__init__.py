"""A processor that a TOML file describes, and how its RTL becomes one plain module."""
