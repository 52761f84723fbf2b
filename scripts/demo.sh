#!/usr/bin/env bash
# Enlarges a photo four times with ESRGAN, a published TF.js model, and sets the result beside its authors' own.
set -euo pipefail
cd "$(dirname "$0")/.."

weft=${WEFT:-build/weft}
folder=build/demo
package=$folder/package

scripts/fetch-demo-model.sh

# This model takes and gives pixels from 0 to 255.
command=("$weft" run "$package/models/x4" --input "$package/assets/fixture.png" --scale 1 --image "$folder/flower.png")
if [ -t 1 ]; then command+=(--show); fi
echo "${command[*]}"
"${command[@]}"

cat > $folder/index.html <<'PAGE'
<!doctype html>
<meta charset="utf-8">
<title>weft demo</title>
<style>
  body { font: 16px system-ui, sans-serif; display: flex; flex-wrap: wrap; gap: 16px; margin: 16px; }
  figure { margin: 0; }
  img { width: 512px; image-rendering: pixelated; }
</style>
<figure><img src="package/assets/fixture.png"><figcaption>The photo, 128 by 128 pixels</figcaption></figure>
<figure><img src="flower.png"><figcaption>Enlarged to 512 by 512, on weft</figcaption></figure>
<figure><img src="package/assets/samples/4x/result.png"><figcaption>The result that the model's authors publish</figcaption></figure>
PAGE

echo
echo "A photo of a red hibiscus, enlarged from 128x128 to 512x512 pixels: $folder/flower.png"
echo "Before and after, beside the result of the model's authors: file://$PWD/$folder/index.html"
