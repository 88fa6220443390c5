"""Evaluations as pages and charts."""
