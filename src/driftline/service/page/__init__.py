"""The page: what it is told of a state, and the document that draws it."""
