"""The page and the scores of the report."""
