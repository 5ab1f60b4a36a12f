"""From camera bytes to a code."""
