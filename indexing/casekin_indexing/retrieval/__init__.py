"""From descriptors to rankings: metrics, the index, classifiers and scores."""
