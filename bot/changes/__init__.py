"""Plans, who may approve them, and their execution and verification. The only code that writes to a cluster."""
