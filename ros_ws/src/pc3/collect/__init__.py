"""Moving a rig to record it, with or without a model. Nothing here needs torch or MuJoCo."""
