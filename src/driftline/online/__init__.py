"""The default model: inputs, experts, likelihoods and their combination."""
