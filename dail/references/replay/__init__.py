"""`replay`: a few demonstrations, cut into pieces and moved to where the objects now are."""
