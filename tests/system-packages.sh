#!/bin/sh
# The test tools that cannot be unpacked into a private cache: a browser, and what builds the image.
set -eu
missing=$(for program in chromium buildah debootstrap; do command -v $program >/dev/null || echo $program; done)
[ -n "$missing" ] || exit 0
echo "Installing" $missing
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
