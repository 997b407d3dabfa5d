"""Running a program as an agent."""
