"""Real coding clients, against a scripted model, with no network but loopback. `make test-clients` runs these."""
