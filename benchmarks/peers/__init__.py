"""The models that an expert would build by hand, and how they are scored."""
