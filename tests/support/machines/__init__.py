"""State machines that play each step on a real Postroom and on the model, and compare the two."""
