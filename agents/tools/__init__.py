"""What a model may call, and typed commands too: validated, bounded and redacted."""
