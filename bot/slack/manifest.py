"""The Slack app's manifest: the least that firstfive needs."""

from typing import Any

SCOPES = (
    "app_mentions:read",
    "chat:write",
    "commands",
    "channels:history",  # the alert that we are mentioned under
    "groups:history",
    "channels:read",  # whether a channel is shared with another organisation
    "groups:read",
    "files:write",  # long diffs and exports
    "users:read",
    "usergroups:read",
)
EMAIL_SCOPE = "users:read.email"


def manifest(url: str = "", *, email: bool = False) -> dict[str, Any]:
    """With a URL the app uses signed HTTP, and without one, Socket Mode."""
    events = f"{url.rstrip('/').removesuffix('/slack/events')}/slack/events"
    to = {"request_url": events} if url else {}
    command = {
        "command": "/k8s-audit",
        "description": "Who changed what in this channel's namespaces",
        "usage_hint": "[namespace] [user @name] [since 24h] | scan | help",
        "should_escape": True,
    }
    return {
        "display_information": {
            "name": "firstfive",
            "description": "Names the root cause of a Kubernetes incident, and offers the fix as a diff.",
        },
        "features": {
            "bot_user": {"display_name": "firstfive", "always_online": True},
            "slash_commands": [command | ({"url": events} if url else {})],
        },
        "oauth_config": {"scopes": {"bot": [*SCOPES, *[EMAIL_SCOPE] * email]}},
        "settings": {
            "event_subscriptions": {"bot_events": ["app_mention"], **to},
            "interactivity": {"is_enabled": True, **to},
            "socket_mode_enabled": not url,
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }
