#!/usr/bin/env bash
# Builds every component: the bundled plugins into plugins/dist, fakes and examples into tests/components.
# With --check it changes neither folder, and fails unless they hold exactly what the source builds.
set -euo pipefail

readonly version=1.96.0 target=wasm32-unknown-unknown

case "$*" in
  "") check=false ;;
  --check) check=true ;;
  *) echo "usage: $0 [--check]" >&2 && exit 2 ;;
esac

cd -P "$(dirname "${BASH_SOURCE[0]}")"

# Whether the rustc that these words start is the pinned one, with the standard library for wasm.
usable() {
  [[ $("$@" --version 2>/dev/null) == "rustc $version "* ]] &&
    [[ -d $("$@" --print target-libdir --target $target) ]]
}

if ! usable rustc; then
  if ! usable rustup run $version rustc; then
    cat >&2 <<END
Components are built with Rust $version and its $target target, since another compiler
gives other bytes. Put that toolchain first on PATH, or install it:
  rustup toolchain install $version --profile minimal --target $target
END
    exit 1
  fi
  PATH=$(dirname "$(rustup which --toolchain $version rustc)"):$PATH
fi

# Nothing in the caller's environment may reach the bytes.
unset RUSTC RUSTFLAGS CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_TARGET CARGO_INCREMENTAL
unset "${!CARGO_PROFILE_@}"
export CARGO_TARGET_DIR=$PWD/target

cargo fetch --locked

# Panic messages hold source paths, so each gets a name that is the same everywhere. The last match
# wins. A registry's folder is named after its address, which a mirror changes, and the standard
# library's paths become local ones when rust-src is installed.
flags=("--remap-path-prefix=$PWD=/plugins")
for registry in "${CARGO_HOME:-$HOME/.cargo}"/registry/src/*; do
  flags+=("--remap-path-prefix=$registry=/registry")
done
commit=$(rustc -vV | sed -n 's/^commit-hash: //p')
flags+=("--remap-path-prefix=$(rustc --print sysroot)/lib/rustlib/src/rust=/rustc/$commit")

cargo build --locked --package encoder
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f' && echo "${flags[*]}") \
  cargo build --locked --release --target $target --workspace --exclude encoder

built=$(mktemp -d)
trap 'rm -rf "$built"' EXIT
failed=false

# publish DESTINATION MANIFEST...: one component for each crate that is a cdylib.
publish() {
  local destination=$1 fresh manifest name
  shift
  fresh=$built/$(basename "$destination")
  mkdir "$fresh"
  for manifest in $(grep -l '^crate-type = \["cdylib"\]' "$@"); do
    name=$(basename "$(dirname "$manifest")")
    target/debug/encoder "target/$target/release/${name//-/_}.wasm" "$fresh/$name.wasm"
  done
  if $check; then
    diff --brief --recursive "$fresh" "$destination" >&2 || failed=true
  else
    mkdir -p "$destination"
    rm -f "$destination"/*.wasm
    cp "$fresh"/*.wasm "$destination"
  fi
}

publish dist ./*/Cargo.toml
publish ../tests/components fakes/*/Cargo.toml examples/*/Cargo.toml

if $failed; then
  echo "The components do not match their source. Run plugins/build.sh, remove any other file" \
    "named above, and commit the result." >&2
  exit 1
fi
