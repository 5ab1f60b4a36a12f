"""Box-limited iLQR on learned dynamics."""
