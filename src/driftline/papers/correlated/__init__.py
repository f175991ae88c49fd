"""The experiments of the paper on correlated inputs."""
