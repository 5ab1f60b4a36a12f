"""The latent dynamics, and how they are fitted."""
