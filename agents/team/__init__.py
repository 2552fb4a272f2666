"""The agents, their instructions, models and budgets."""
