export * from 'weft/onnx';
