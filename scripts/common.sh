# shellcheck shell=bash
# What the scripts share. They source it from the project's root.

# Prints the packages of scripts/packages.txt that the build, and the given uses ("tests", "lint"), still lack.
missing_packages() {
  local package use
  while read -r package use; do
    [[ -n $package && $package != \#* ]] || continue
    [[ -z $use || " $* " == *" $use "* ]] || continue
    # shellcheck disable=SC2086  # each alternative is a word
    [[ $(dpkg-query -W -f ' ${db:Status-Status}' ${package//|/ } 2>/dev/null) == *" installed"* ]] || echo "$package"
  done <scripts/packages.txt
}

install_packages() {
  [[ -z ${GCNKIT_HAS_TOOLCHAIN:-} ]] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Install the equivalents of scripts/packages.txt, or use scripts/with-conda." >&2
    return
  fi
  local missing
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  echo "Installing: ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  # An unrelated source that is out of reach must not stop the install.
  "${apt[@]}" update || true
  "${apt[@]}" satisfy --no-install-recommends "${missing[@]}"
}

# Installs groups of pyproject.toml's dependencies into build/venv.
install_python_packages() {
  [[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
  build/venv/bin/pip install --quiet 'pip>=25.1'
  build/venv/bin/pip install --quiet --no-compile "${@/#/--group=}"
}

configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B build --log-level=WARNING "$@"
}

build() {
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}
