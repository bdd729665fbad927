"""Drafts a manifest for code that was not written for the lab."""
