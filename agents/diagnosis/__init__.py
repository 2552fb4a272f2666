"""From a question to a verdict, in plain code."""
