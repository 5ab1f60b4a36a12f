"""Finding a rig's rigid parts in unlabelled frames, and measuring their pose in each frame."""
