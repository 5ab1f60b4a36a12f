"""The nodes, and the parts of single nodes."""
