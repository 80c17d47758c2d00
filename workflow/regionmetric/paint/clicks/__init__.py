"""The page on which objects are given their classes by clicks."""
