"""The member that is a cloud of structural models."""
