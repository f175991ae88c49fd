"""The friendly objects, which check input and hold state."""
