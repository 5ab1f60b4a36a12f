"""Limits on commands, and the faults that stop the rig."""
