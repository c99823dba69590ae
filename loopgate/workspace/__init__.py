"""The copy of a commit in which the team's commands run, and all that it takes from the checkout."""
