// Small picture models whose answers are plain, as the files that a user would give the demo page.
import { externalWeight, input, model, node, output } from '../onnx_models';

const floats = (values: number[]) => Buffer.from(Float32Array.from(values).buffer);
const IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0, 1];

export const photo = (width: number, height: number) =>
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
  <rect width="100%" height="100%" fill="rgb(50,70,120)"/><rect width="25%" height="100%" fill="rgb(200,60,40)"/></svg>`;

/** A convolution over the colours of each pixel of a 16 by 16 picture, and then `layers`. It has two shards. */
function layersModel(kernel: number[], bias: number[], activation: string, ...layers: object[]) {
  const filters = bias.length;
  const config = { name: 'mix', batch_input_shape: [null, 16, 16, 3], filters, kernel_size: 1, activation };
  const weights = [
    { name: 'mix/kernel', shape: [1, 1, 3, filters], dtype: 'float32' },
    { name: 'mix/bias', shape: [filters], dtype: 'float32' },
  ];
  const json = {
    modelTopology: { class_name: 'Sequential', config: { layers: [{ class_name: 'Conv2D', config }, ...layers] } },
    weightsManifest: [{ paths: ['shard1.bin', 'shard2.bin'], weights }],
  };
  return { 'model.json': JSON.stringify(json), 'shard1.bin': floats(kernel), 'shard2.bin': floats(bias) };
}

export const SAME_SQUARE = layersModel(IDENTITY, [0, 0, 0], 'linear');
export const RED_MASK = layersModel([100, 0, -100], [0], 'sigmoid');
/** Repeats each pixel of a picture of any size. It has no weights. */
export const DOUBLER = {
  'model.json': JSON.stringify({
    modelTopology: {
      class_name: 'Sequential',
      config: { layers: [{ class_name: 'UpSampling2D', config: { batch_input_shape: [null, null, null, 3] } }] },
    },
  }),
};
/** Its scores are the mean colour. */
export const CLASSIFIER = layersModel(IDENTITY, [0, 0, 0], 'linear', {
  class_name: 'GlobalAveragePooling2D',
  config: { name: 'mean' },
});

/** The same, from Keras 3. */
export const KERAS_CLASSIFIER = Buffer.from(
  `UEsDBBQAAAAIAPJhn10iNnjDQAAAAEAAAAANAAAAbWV0YWRhdGEuanNvbqtWyk4tSiyOL0stKs7Mz1OyUlAy1jM00zNQ0lFQSkksSY0vTixLTQGJ
  GxkYmekaGukaGzoYGlkZmloZmynVAgBQSwMEFAAAAAgA8mGfXYgc2KrZAQAAtQYAAAsAAABjb25maWcuanNvbtVUwWrcMBD9leBzCc16E5reCgsl
  0EMg7aVhEWNr1qtElhxpFLoJ/veOZDtxHO+m0Bzag8HMm9F782akx6y2MmjMPh9lt+jAZx+OslKD98JAncJXeBfQkAKdMGs2quL4YzYk+BcJ5EAZ
  KNKR5AJySNKuwVTyJtnqO6deWq3K3R62jbZA+SJrGXZYKU/oUA4HmKA1A34LMWiLGyxJKMnISX7+aXm+PD3Nlx/PFstYrmGHzjN2/UrZcY+9Enhh
  mkDfIjjRVwCVW8HEqdXrTsjJWffl65ENTy1EoQ04H4Mb0D565aCqUI4CA7GKxEIPzLYhZQ1b3mfut4ORP2/vq7YF6C/3nFTxHHgQplqs9oyiSskC
  umzR9Ony31iDiEggEBvraqBYVG7BGNSebfQUD75FbKSq/Tu7uELDQ50XLgfsP7oowSiKHuX8DyWpe4jLF0l44AhpIYNHUSjwo9Vl6ey2UFzNj4N6
  4M2d6e14hM9vpLP0w6g4xkmrHtNV6Xvpbgj8Qv8cs4EmwcMLEzv4S8E/0Vn/Uuhhzt4mTggaXM/a6096ZpG+ikl82iSaFM0BdwH4nX5I0xNP8g67
  Es8LSksx8r1zevLW5eu2Xb/DOc9vZptMrBulcVTVtr8BUEsDBBQAAAAIAPJhn110I304cAIAAFwsAAAQAAAAbW9kZWwud2VpZ2h0cy5oNe1ZMU/b
  UBC+52BhoVYNElJIRMGtiAi0A+rUra0gJQMqUduBAQmMsAKSm1DSonQqY7oxMnbsyMjYsWN/Qn4C/wB4eXeO3wMnkQkw5L7lcn73fPa9z3cv936V
  lt8/HsuNgYTjwAikIYoLxMZLXafxLZQCZRPlH4uui/bYJF4fx/ubdp8/FovS+sIA+WnZSjrAGEaUiu/KUq6jTnz6Z+l2h95BXcrA++HLX8TLtwn9
  Ckhp/E0jfwujOv8VfyGWvwzmb5S/lMeatsk3hfKA/H76sLYswAqzejOj+zlF/X9Wfy43pduVUN+1h3P9qG6ZcXiEmUWADRNX0at6X3ypZ4Voz0iH
  MXS0eMqC2xztxHhlaW1VAE4w7CTq/tfvfvXbnhco3TLyYCWobXvBpnfoH3gVf3O/Vgv2qpVXO/i4QMu241frfuS9jp/wt8lgMBgMBoPBYDAYDMZ9
  Ia5PbvZnevXJnacQ6TYwhg1mn3ER5XlWt4vrF9E49YmoD1VIyN/9nNKPp/rjb/oZ85f52+Ev9a1Pp3Q7OucJ+9O39Et9cuL52XPitUILdcjr/Czl
  dDuT78NXx24+L1vH+G1BNA/weRmjvzxA39uZa/JNYbDnZSL0V57W/TRQP3F5jbqB6r8Zr6TnZTKf0HmZ1WW/YebpXvuN1wXeb3Ceub7fcPN3u9+I
  q5NH8zfVyXj+Trxg/jJ/r/O3NafbLRr1cjD75U6dbOT1+/9G/e8cr1E/ddKMV9I6aUfqZArni4iBwH84whKhTXc52Z467s7AiMqMkHEg8zP057TH
  LUvd0MGMlhLnC8pi1njjxgNH/OhNL93kdmueeZoEl1BLAQIUAxQAAAAIAPJhn10iNnjDQAAAAEAAAAANAAAAAAAAAAAAAACAAQAAAABtZXRhZGF0
  YS5qc29uUEsBAhQDFAAAAAgA8mGfXYgc2KrZAQAAtQYAAAsAAAAAAAAAAAAAAIABawAAAGNvbmZpZy5qc29uUEsBAhQDFAAAAAgA8mGfXXQjfThw
  AgAAXCwAABAAAAAAAAAAAAAAAIABbQIAAG1vZGVsLndlaWdodHMuaDVQSwUGAAAAAAMAAwCyAAAACwUAAAAA`,
  'base64',
);

/** Each pixel's class is its strongest colour. */
export const ONNX_PIXEL_CLASSES = {
  'model.onnx': model(
    input('pixels', 'float32', [1, 3, 'height', 'width']),
    externalWeight('kernel', [3, 3, 1, 1], 'model.onnx_data'),
    node('Conv', ['pixels', 'kernel'], ['scores']),
    node('ArgMax', ['scores'], ['classes'], { axis: 1 }),
    output('classes', 'int64', [1, 1, 'height', 'width']),
  ),
  'model.onnx_data': floats(IDENTITY),
};
