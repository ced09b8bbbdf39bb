#!/bin/bash
# Install, upgrade or remove nirscene on 64-bit Raspberry Pi OS Bookworm or Trixie.
set -euo pipefail
umask 022

usage() {
    cat <<'TEXT'
usage: sudo deploy/install.sh [--no-camera | --uninstall]

With no option, installs this checkout or upgrades to it, and starts the service.
  --no-camera   leave out picamera2 and lgpio, which plain Debian lacks; only the
                simulated rig will work
  --uninstall   remove the program and the service
Settings (/etc/nirscene, /etc/default/nirscene) and data (/var/lib/nirscene) are never
changed or removed.
TEXT
}

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
root=${NIRSCENE_ROOT:-} # a scratch folder, for the tests
program=$root/opt/nirscene
work=$program/staging # not the temporary folder, which Trixie keeps in memory
settings=$root/etc/nirscene
arguments=$root/etc/default/nirscene
data=$root/var/lib/nirscene
cache=$root/var/cache/nirscene
trial=$cache/trial
unit=$root/etc/systemd/system/nirscene.service
launcher=$root/usr/local/bin/nirscene
camera=yes
least_memory_mb=850 # what a 1 GB Pi has left after its firmware's share

fail() {
    echo "error: $*" >&2
    exit 1
}

systemd_is_running() { [[ -d $root/run/systemd/system ]]; }

check_system() {
    local memory_mb
    [[ $(dpkg --print-architecture) == arm64 ]] || fail "this needs 64-bit Raspberry Pi OS"
    codename=$(sed -n 's/^VERSION_CODENAME=//p' "$root/etc/os-release")
    [[ $codename == bookworm || $codename == trixie ]] ||
        fail "this needs Bookworm or Trixie, not '$codename'"
    memory_mb=$(awk '/^(Mem|Swap)Total:/ { kb += $2 } END { print int(kb / 1024) }' \
        "$root/proc/meminfo")
    ((memory_mb >= least_memory_mb)) ||
        fail "this needs 1 GB of memory, counting swap, and found $memory_mb MB; add swap"
}

install_packages() {
    local packages=(python3-venv python3-numpy)
    [[ $camera == no ]] || packages+=(python3-picamera2 python3-gpiozero python3-lgpio)
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${packages[@]}" ||
        fail "apt could not install ${packages[*]}; on plain Debian, use --no-camera"
}

add_user() {
    groupadd --force --system gpio
    id nirscene >/dev/null 2>&1 ||
        useradd --system --user-group --groups video,gpio --no-create-home \
            --home-dir /nonexistent --shell /usr/sbin/nologin nirscene
}

# Each release gets an environment of its own, so a failed upgrade leaves the last one running.
build_release() {
    "$root/usr/bin/python3" -m venv --system-site-packages "$release"
    mkdir "$work/source" # pip builds in place, which would leave root's files in the checkout
    cp -r "$source_dir"/{pyproject.toml,README.md,app,device,offline,pipeline} "$work/source"
    # The set keeps apt's numpy: picamera2 is built against it, and cannot be imported with another.
    TMPDIR=$work "$release/bin/python" -m pip install --no-cache-dir --prefer-binary \
        --constraint "$source_dir/deploy/versions/$codename.txt" "$work/source"
    [[ $camera == no ]] || "$release/bin/python" -c 'import picamera2' ||
        fail "picamera2 cannot be imported beside nirscene's libraries"
}

# Its kernels are kept apart until it goes live, since the last release is still using its own.
# Short of memory, the kernel is to end the trial and not the running service.
try_release() {
    rm -rf "$trial"
    install -d -o nirscene -g nirscene "$cache" "$trial"
    (cd "$trial" && choom -n 1000 -- runuser -u nirscene -- env TMPDIR="$trial" \
        NUMBA_CACHE_DIR="$trial/numba" XDG_CACHE_HOME="$cache" MPLCONFIGDIR="$cache/matplotlib" \
        "$release/bin/python" -) <"$source_dir/deploy/warm_up.py" ||
        fail "the new release failed its trial, so it was not put in place"
}

add_missing_settings() {
    [[ -d $data ]] || install -d -o nirscene -g nirscene -m 750 "$data"
    [[ -d $settings ]] || install -d -o nirscene -g nirscene "$settings"
    [[ -e $settings/rig.yaml ]] ||
        install -o nirscene -g nirscene -m 644 /dev/stdin "$settings/rig.yaml" <<'TEXT'
# A Pi camera with no filter switcher, so no pin is driven. See /opt/nirscene/examples.
camera:
  source: pi
TEXT
    [[ -e $arguments ]] || install -D -m 644 /dev/stdin "$arguments" <<'TEXT'
# Arguments for `nirscene run`. On 0.0.0.0 the page answers the home network, and only with the
# token in /var/lib/nirscene/token. Add --allow-host NAME to reach it by another name.
NIRSCENE_ARGS="--port 8080 --host 0.0.0.0"
TEXT
    [[ -e $data/token ]] || head -c 24 /dev/urandom | basenc --base64url |
        install -o nirscene -g nirscene -m 600 /dev/stdin "$data/token"
}

go_live() {
    install -D -m 644 -t "$program/examples" "$source_dir"/deploy/examples/*.yaml
    install -D -m 644 "$source_dir/deploy/nirscene.service" "$unit"
    install -D -m 755 /dev/stdin "$launcher" <<'TEXT'
#!/bin/sh
export NIRSCENE_CONFIG="${NIRSCENE_CONFIG:-/etc/nirscene/rig.yaml}"
exec /opt/nirscene/current/bin/nirscene "$@"
TEXT
    ln -sfn "${release##*/}" "$program/current"
    rm -rf "$cache/numba"
    mv -T "$trial/numba" "$cache/numba"
    if systemd_is_running; then
        systemctl daemon-reload
        systemctl enable nirscene
        systemctl restart nirscene || fail "the service did not start; see: journalctl -u nirscene"
        echo "nirscene is running. Its log: journalctl -u nirscene -f"
    else
        echo "systemd is not running, so the service was installed but not enabled or started."
        echo "After booting: sudo systemctl enable --now nirscene"
    fi
}

print_link() {
    local port host
    port=$(sed -En '/^NIRSCENE_ARGS=.*--host/s/.*--port[ =]([0-9]+).*/\1/p' "$arguments")
    [[ -n $port ]] || return 0
    echo "Open the page from a phone on this network. Whoever has the link can see the camera:"
    # Not every phone finds .local names.
    for host in "$(hostname -s).local" $(hostname -I | grep -Eo '^[0-9]+(\.[0-9]+){3}'); do
        echo "  http://$host:$port/?token=$(<"$data/token")"
    done
}

# Runs however the installer ends: only the release that is live stays.
tidy() {
    local folder
    rm -rf "$work" "$trial"
    for folder in "$program"/release-*; do
        [[ $folder -ef $program/current ]] || rm -rf "$folder"
    done
}

install_or_upgrade() {
    check_system
    install_packages
    add_user
    mkdir -p "$program"
    exec 9<"$program"
    flock --nonblock 9 || fail "another installer is running"
    trap tidy EXIT
    rm -rf "$work" # left by a power cut
    mkdir "$work"
    release=$(mktemp -d "$program/release-XXXXXX")
    chmod 755 "$release"
    build_release
    try_release
    add_missing_settings
    go_live
    print_link
}

uninstall() {
    if systemd_is_running && [[ -e $unit ]]; then systemctl disable --now nirscene; fi
    rm -rf "$program" "$cache" "$unit" "$launcher" \
        "$root/etc/systemd/system/multi-user.target.wants/nirscene.service"
    if systemd_is_running; then systemctl daemon-reload; fi
    echo "Removed. Kept: $data, $settings, $arguments and the user nirscene, who owns them."
}

action=install_or_upgrade
case "$*" in
"") ;;
--no-camera) camera=no ;;
--uninstall) action=uninstall ;;
-h | --help) usage && exit 0 ;;
*) usage >&2 && exit 2 ;;
esac
[[ $(id -u) == 0 ]] || fail "run this with sudo"
"$action"
