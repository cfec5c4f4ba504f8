"""Coding agents: how each is wired to spike, and what each says."""
