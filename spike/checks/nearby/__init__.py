"""Inputs near those of a test: finding, varying and comparing them. Pure: the pipeline does the running."""
