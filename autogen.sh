#!/bin/sh
# Makes ./configure in a git clone. A release tarball has it already.
set -eu
cd "$(dirname "$0")"
for tool in autoconf automake pkg-config; do
    if ! command -v "$tool" >/dev/null; then
        echo "autogen.sh: $tool is missing; install the Debian package $tool" >&2
        exit 1
    fi
done
exec autoreconf --install
