// Classifies the JPEG photos that are posted to it, as a JSON list in base64. Prints its port.
//
//   photo_server.ts PACKAGE MODEL_JSON
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type * as Weft from '../../js/src';

const [packagePath, modelPath] = process.argv.slice(2);
const tf = createRequire(__filename)(packagePath) as typeof Weft;

async function classify(model: Weft.LayersModel, photos: string[]): Promise<number[]> {
  const size = model.inputs[0].shape.slice(1, 3) as [number, number];
  const classes = tf.tidy(() => {
    const pictures = photos.map((photo) => tf.node.decodeJpeg(Buffer.from(photo, 'base64'), 3).resizeBilinear(size));
    return (model.predict(tf.stack(pictures).div(127.5).sub(1)) as Weft.Tensor).argMax(1);
  });
  try {
    return [...(await classes.data())];
  } finally {
    classes.dispose();
  }
}

void tf.loadLayersModel(`file://${modelPath}`).then((model) => {
  const server = createServer(async (request, response) => {
    const classes = await classify(model, (await json(request)) as string[]);
    response.end(JSON.stringify({ classes, resident_mb: Math.round(process.memoryUsage.rss() / 2 ** 20) }));
  });
  server.listen(0, '127.0.0.1', () => console.log((server.address() as AddressInfo).port));
});
