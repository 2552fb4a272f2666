"""The unattended roles: code on watches and schedules, which can only post alerts and plans."""
