"""Prompts, tokenizers, images, normalisation and checkpoints."""
