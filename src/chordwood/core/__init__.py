"""The sampling framework: distributions, samplers, results, random streams and the batch runner."""
