"""Finding the phrases of a grammar in whole turns."""
