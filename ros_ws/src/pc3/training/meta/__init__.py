"""One model for a family of rigs."""
