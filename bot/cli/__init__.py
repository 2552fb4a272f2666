"""The commands, and the wiring that joins the layers."""
