"""What a manifest says: the kernel, its arguments, its cases and its reference."""
