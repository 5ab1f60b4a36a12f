"""Simulated rigs."""
