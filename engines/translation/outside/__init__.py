"""Translations that a machine made elsewhere: checked, repaired, and weighed against our own."""
