"""Outside translators: services, pretrained models and commands, and buying from them."""
