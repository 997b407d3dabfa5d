"""`postroom run`: a program as an agent. docs/runner.md has the rules."""
