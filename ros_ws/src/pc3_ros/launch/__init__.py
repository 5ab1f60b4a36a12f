"""Describing and starting graphs of nodes."""
