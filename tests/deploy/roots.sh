# shellcheck shell=bash
# What the checks that run in a Debian root have in common. They set $root before using one.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
python=${PYTHON:-$checkout/.venv/bin/python}
root=
guest_environment=(PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8)

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

fail() {
    echo "error: $*" >&2
    exit 1
}

in_root() { env -i "${guest_environment[@]}" chroot "$root" "$@"; }

# Start the script again in namespaces of its own, so that its mounts and processes end with it.
isolate() {
    [[ $$ == 1 ]] || exec unshare --mount --pid --fork --kill-child=TERM --mount-proc "$0" "$@"
}

# make_root RELEASE ARCHITECTURE, unless an earlier run has made it.
make_root() {
    local mirror
    [[ ! -e $root/finished ]] || return 0
    step "$1: debootstrap"
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    ! grep -qF " $root/" /proc/mounts || fail "something is mounted in $root"
    rm -rf --one-file-system "$root"
    mkdir -p "$root"
    debootstrap --arch="$2" --variant=minbase "$1" "$root" "$mirror" | tail -n 1
    touch "$root/finished"
}

# The root reaches Debian and PyPI as the host does.
copy_network_settings() {
    local name value
    cp -L /etc/resolv.conf /etc/hosts "$root/etc"
    apt-config dump Acquire::http Acquire::https >"$root/etc/apt/apt.conf.d/99host"
    cp -L "${PIP_CERT:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/host-certificates.crt"
    guest_environment+=({PIP_CERT,SSL_CERT_FILE}"=/etc/host-certificates.crt")
    mapfile -t -O "${#guest_environment[@]}" guest_environment < <(env | grep ^HF_HUB_)
    while IFS='=' read -r name value; do
        name=${name^^}
        guest_environment+=("PIP_${name//-/_}=$value")
    done < <("$python" -m pip config list | tac |
        sed -En "s/^[^.]+\.(index-url|proxy|trusted-host|(default-)?timeout)='(.*)'$/\1=\3/p")
}

# use_native_root RELEASE FOLDER: a copy in FOLDER of that Debian, for this machine's processor.
use_native_root() {
    local architecture
    architecture=$(dpkg --print-architecture)
    root=${NIRSCENE_ROOTS:-/var/cache/nirscene-roots}/$1-$architecture
    make_root "$1" "$architecture"
    cp -a "$root" "$2"
    root=$2
    copy_network_settings
}

mount_system() {
    mount --bind "$root" "$root"
    mount -t proc none "$root/proc"
    mount -o bind,ro /sys "$root/sys"
    mount --rbind /dev "$root/dev"
}
