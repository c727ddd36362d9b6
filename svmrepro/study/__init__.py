"""From estimators and arrays to rows of results: splits, tuning, workers and the store."""
