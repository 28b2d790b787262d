"""Finding a model's errors, and the cause of each in what it learnt from."""
