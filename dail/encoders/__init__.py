"""From images to the columns that a method reads."""
