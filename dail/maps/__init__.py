"""Methods that act as g(expert(f(state))), with learned maps around the expert's policy."""
