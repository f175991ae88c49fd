"""The recent rows that are most like this one, under a distance that is learned."""
