"""Scores a model on routing, tool use and answers."""
