// The script of the web worker that reads one Keras file.
import { readKerasFile, type KerasRequest } from '../wasm/keras_reader';

onmessage = ({ data }: MessageEvent<KerasRequest>) => postMessage(new Blob(readKerasFile(data)));
