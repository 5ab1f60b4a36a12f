"""Finding out which rig of its family a model is driving."""
