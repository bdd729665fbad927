"""Tests and proves code given the values that it declassifies."""
