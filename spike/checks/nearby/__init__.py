"""Nearby inputs, which are a test's inputs slightly changed: finding, varying and comparing them."""
