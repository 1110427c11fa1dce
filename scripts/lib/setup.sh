# shellcheck shell=bash
# Installs what the other scripts need. They source it from the project's root.

# shellcheck disable=SC2034
BUILD_PACKAGES=(build-essential autoconf automake pkg-config libcurl4-openssl-dev libevent-dev
    libjansson-dev libsqlite3-dev libyaml-dev uthash-dev zlib1g-dev)
export TASKTALLY_CACHE=${TASKTALLY_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tasktally}

say() { printf '==> %s\n' "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

# Stages that run side by side take turns, since apt fails when another holds its locks.
apt_get() {
    mkdir -p "$TASKTALLY_CACHE"
    as_root flock "$TASKTALLY_CACHE" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

update_package_lists() {
    [ -n "${lists_are_updated:-}" ] || apt_get update
    lists_are_updated=yes
}

install_packages() {
    if ! command -v apt-get >/dev/null; then
        say "There is no apt-get here; assuming the equivalents of: $*"
        return
    fi
    local package missing=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    say "Installing Debian packages: ${missing[*]}"
    update_package_lists
    apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Debian's packages of these servers would start them, on every address. Only the programs are
# needed, so they are unpacked into the cache, and only their libraries are installed.
unpack_servers() {
    local package libraries root=$TASKTALLY_CACHE/debian
    for package in "$@"; do
        if is_installed "$package" || [ -e "$root/$package.done" ]; then continue; fi
        command -v apt-get >/dev/null || continue
        mkdir -p "$root"
        update_package_lists
        # Not every release has each: promtool, for one, is part of prometheus in Debian 12.
        (cd "$root" && apt-get download -qq "$package" 2>/dev/null) || continue
        say "Unpacking Debian's $package into $root"
        mapfile -t libraries < <(dpkg-deb -f "$root/$package"_*.deb Depends | tr ',' '\n' |
            awk '$1 ~ /^lib/ && $1 !~ /^libjs/ { print $1 }')
        install_packages "${libraries[@]}"
        dpkg-deb -x "$root/$package"_*.deb "$root"
        rm "$root/$package"_*.deb
        touch "$root/$package.done"
    done
}

# Usage: install_from_conda PACKAGE VERSION [PROGRAM]
# Prints the path of the program, which by default has the package's name, or fails.
install_from_conda() {
    local home=$TASKTALLY_CACHE/$1-$2 program=${3:-$1}
    if [ ! -x "$home/bin/$program" ]; then
        command -v micromamba >/dev/null || return 1
        say "Installing $1 $2 from conda-forge into $home"
        micromamba create -y -q -p "$home" -c conda-forge "$1=$2" >&2 || return 1
    fi
    echo "$home/bin/$program"
}

install_nomad() { install_from_conda nomad "$1"; }

build() {
    say "Building"
    [ -x configure ] || ./autogen.sh
    [ -f Makefile ] || ./configure --quiet
    make --silent -j"$(nproc)" >/dev/null
}

# Configures build/NAME from a copy of the sources, since automake refuses a second build beside
# one in the tree.
build_variant() {
    local folder=build/$1
    [ -x configure ] || ./autogen.sh
    mkdir -p "$folder"
    cp -pRu aclocal.m4 build-aux configure configure.ac Makefile.am Makefile.in "$folder"
    find include src tests \( -name '*.[ch]' -o -name '*.am' -o -path 'src/view/page/*' \) \
        ! -name page_files.c -exec cp -pu --parents -t "$folder" {} +
    [ -f "$folder/Makefile" ] || (cd "$folder" && ./configure --quiet "${@:2}")
}
