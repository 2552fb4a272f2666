"""Everything that knows Slack: listeners, incoming text, cards and the one send path."""
