#!/bin/sh
# Builds the release archive for a Rust target, by default this machine's, into dist/.
set -eu
cd "$(dirname "$0")/.."
target=${1:-$(rustc --print host-tuple)}
case $target in
*-linux-* | *-windows-*) export RUSTFLAGS="-C target-feature=+crt-static" ;;
esac
case $target in
*-windows-*) exe=.exe python=python ;;
*) exe='' python=python3 ;;
esac
cargo build --release --locked --target "$target"
built=${CARGO_TARGET_DIR:-target}/$target/release
softid=$built/softid$exe
name=$("$softid" --version | tr ' ' -)-$target

rm -rf "dist/$name"
mkdir -p "dist/$name/completions"
cp -R "$softid" "$built/git-softid$exe" ./*.md LICENSE-* docs "dist/$name"
"$softid" man "dist/$name/man"
"$softid" completions bash >"dist/$name/completions/softid.bash"
"$softid" completions zsh >"dist/$name/completions/_softid"
"$softid" completions fish >"dist/$name/completions/softid.fish"
"$softid" completions powershell >"dist/$name/completions/softid.ps1"
"$python" packaging/licences.py "$target" "dist/$name/LICENSE-THIRD-PARTY"
tar -C dist -czf "dist/$name.tar.gz" "$name"
