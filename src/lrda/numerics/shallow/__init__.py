"""Numerics of the shallow methods: pure functions, and the fitted steps that they return."""
