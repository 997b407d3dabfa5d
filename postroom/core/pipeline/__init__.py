"""What follows the ack: stages, timers, jobs, dead letters and health."""
