"""Simulated rigs that look and behave like a lab's. README.md describes them."""
