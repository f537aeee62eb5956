"""Latent Gaussian values behind tied, categorical and missing cells."""
