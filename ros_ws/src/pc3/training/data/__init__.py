"""Recordings and simulations -> the clips that training reads."""
