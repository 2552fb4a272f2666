"""Tables, the audit trail and the job queue."""
