"""What the commands return. `to_json()` gives the document that `--json` prints."""
