"""Cross-validation of recipes on a collection, with nothing fitted on a held-out case."""
