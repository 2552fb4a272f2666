"""How a thread's session is named and read, for both the team and the code that writes notes into it."""

from google.adk.sessions.base_session_service import GetSessionConfig

APP = "firstfive"
FINDINGS = "findings"  # the state that holds the latest verdict and its evidence
RECENT = GetSessionConfig(num_recent_events=40)  # so that the 1,000th message costs what the first does
