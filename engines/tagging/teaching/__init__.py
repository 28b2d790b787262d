"""One tagger labels text for another: self-training on logs, and distillation of an encoder."""
