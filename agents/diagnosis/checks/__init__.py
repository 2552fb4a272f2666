"""Pure checks: evidence in, findings out. None of them reads the cluster or follows the graph."""
