"""The built-in custom extensions. Each is a table NAME.py and a unit NAME.sv."""
