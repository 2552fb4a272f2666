"""The whole product on one computer: a throwaway cluster and a local stand-in for Slack."""
