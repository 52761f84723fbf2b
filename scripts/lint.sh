#!/usr/bin/env bash
# Runs every linter and the type checker. It needs a configured build/ and node_modules/.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/check-layering.sh
git ls-files -z '*.h' '*.cpp' '*.cuh' | xargs -0 -n 60 -P "$(nproc)" clang-format --dry-run --Werror
npm run --silent lint
npm run --silent typecheck
npx tsx scripts/api-map.ts --check

# The build's batches of sources cover every file, and parse the standard headers far fewer times.
node -p 'JSON.parse(fs.readFileSync("build/compile_commands.json")).map((entry) => entry.file).join("\n")' | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build --config-file .clang-tidy --quiet --extra-arg=-w 2> >(grep -v ' generated\.$' >&2)
echo "lint: clean"
