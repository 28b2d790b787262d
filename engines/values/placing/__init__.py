"""Fitting a tagger's concepts to those phrases that the grammar finds."""
