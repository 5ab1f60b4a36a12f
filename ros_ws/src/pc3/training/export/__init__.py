"""Trained networks -> a bundle."""
