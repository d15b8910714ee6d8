"""The benchmark: parts that measure and save JSON, and a report that reads it."""
