"""HTTP: how an operation becomes a route, and how an error becomes a problem."""
