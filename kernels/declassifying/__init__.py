"""What a kernel declares public, and which instructions unmask it."""
