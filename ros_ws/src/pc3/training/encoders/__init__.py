"""The kinds of encoder, and how each is learned."""
