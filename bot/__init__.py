"""Talks to people, decides who may do what, and acts on an approval."""
