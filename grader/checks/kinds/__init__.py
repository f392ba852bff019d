"""One module for each kind of check. Scores, simulations and conditions are criteria."""
