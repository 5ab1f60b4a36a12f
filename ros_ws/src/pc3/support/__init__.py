"""Small helpers that everything else uses."""
