"""From pixels and actions to a bundle. The only package that imports torch."""
