"""The member for counts and intermittent demand."""
