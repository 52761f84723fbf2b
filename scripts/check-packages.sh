#!/usr/bin/env bash
# check-packages.sh [KIND...]
# Installs each kind of package outside the checkout, and runs a model with it. It needs `make npm` to have run.
# The two kinds from git build the last commit from nothing.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

expect_six() {
  local answer
  answer=$("$@")
  [ "$answer" = 6 ] || { echo "$*: expected 6, got $answer" >&2 && return 1; }
}

# run_consumer FOLDER CMAKE_OPTION...
run_consumer() {
  cp -r "$root/scripts/consumer" "$1"
  cmake -S "$1" -B "$1/build" -G Ninja "${@:2}" >&2
  cmake --build "$1/build" --target consumer >&2
  expect_six "$1/build/consumer"
}

run_command() {
  echo '[[1, 2, 3]]' > input.json
  "$@" run "$work/model" --input input.json --out-dir out >&2
  tail -c 4 out/0.npy | od -An -f | tr -d ' '
}

# run_package FOLDER SPECIFIER NPM_OPTION...
run_package() (
  mkdir "$1" && cd "$1"
  echo '{}' > package.json
  npm install --no-audit --no-fund "${@:2}" @tensorflow/tfjs@4 >&2
  expect_six node -e "const tf = require('weft');
    tf.loadLayersModel('file://$work/model/model.json').then((model) => console.log(model.predict(tf.tensor([[1, 2, 3]])).dataSync()[0]))"
  expect_six run_command npx weft
)

# This one always runs: it saves the model that the others load.
cmake --install "$root/${WEFT_BUILD_DIR:-build}" --prefix "$work/prefix" > /dev/null
run_consumer installed "-DCMAKE_PREFIX_PATH=$work/prefix"
expect_six run_command prefix/bin/weft
echo "cmake --install: works"

kinds=("$@")
[ $# -gt 0 ] || kinds=(deb tarball fetch-content npm-git)
for kind in "${kinds[@]}"; do
  case $kind in
    deb)
      cpack --config "$root/${WEFT_BUILD_DIR:-build}/CPackConfig.cmake" -B "$work/cpack" >&2
      dpkg-deb --extract cpack/weft_*.deb unpacked
      expect_six run_command unpacked/usr/bin/weft
      run_consumer from-deb "-DCMAKE_PREFIX_PATH=$work/unpacked/usr"
      ;;
    tarball)
      npm pack --ignore-scripts --loglevel error "$root" >&2
      run_package tarball "$work"/weft-*.tgz --ignore-scripts
      ;;
    fetch-content) run_consumer fetched "-DWEFT_GIT_URL=file://$root" "-DWEFT_GIT_TAG=$(git -C "$root" rev-parse HEAD)" ;;
    npm-git) run_package from-git "git+file://$root#$(git -C "$root" rev-parse HEAD)" ;;
    *) echo "Unknown kind $kind. The kinds are deb, tarball, fetch-content and npm-git." >&2 && exit 2 ;;
  esac
  echo "$kind: works"
done
