"""Rewrites the bundled rules for vendors' tokens from a release of gitleaks.

Usage: python tools/vendor_rules.py path/to/config/gitleaks.toml VERSION
"""

import json
import sys
import tomllib
from pathlib import Path

from agents.cluster.redaction.vendors import RULES

# Rules that look for a name near a value. Our own rules do that, and find short passwords too.
_NAME_NEAR_VALUE = "(?:=|>|:{1,3}="
_LEFT_OUT = {
    "curl-auth-header",
    "curl-auth-user",
    "freemius-secret-key",
    "kubernetes-secret-yaml",
    "nuget-config-password",
    "sourcegraph-access-token",  # it matches every Git commit
}


def main(config: Path, version: str) -> None:
    rules = {
        rule["id"]: rule["regex"]
        for rule in tomllib.loads(config.read_text())["rules"]
        if "regex" in rule and _NAME_NEAR_VALUE not in rule["regex"] and rule["id"] not in _LEFT_OUT
    }
    source = f"gitleaks {version}, https://github.com/gitleaks/gitleaks; its licence is in vendor_rules.LICENSE"
    RULES.write_text(json.dumps({"source": source, "rules": rules}, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
