"""Judging communities and fits."""
