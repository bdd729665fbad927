"""Statistics on each probed bit's values and flips, for what no proof covers."""
