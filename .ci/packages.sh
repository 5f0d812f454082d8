# How the scripts of this folder install what they need. Each package is installed once.
home=${XDG_CACHE_HOME:-$HOME/.cache}/podmit-ci

# conda NAME PACKAGE...: an environment of its own, made again when the list of packages changes.
conda() {
  local prefix=$home/$1 packages=("${@:2}")
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "${packages[*]}" ] || return 0
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" -c conda-forge "${packages[@]}" >&2
  echo "${packages[*]}" >"$prefix/.packages"
}

# debian PACKAGE...
debian() {
  ! dpkg -s "$@" >/dev/null 2>&1 || return 0
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}
