"""Pure functions on arrays. Nothing here knows about files, labels or estimators."""
