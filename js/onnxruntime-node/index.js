module.exports = require('weft/onnx');
