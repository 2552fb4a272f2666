"""Reading a cluster: the client, and pure functions over the objects it returns."""
