"""Makes this folder the data package `pc3_config`."""
