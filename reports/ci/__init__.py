"""What a CI service reads."""
