"""`gama`, `anchored`, and fine-tuning on their discriminator."""
