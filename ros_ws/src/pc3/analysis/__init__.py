"""Scoring and showing what a controller did."""
