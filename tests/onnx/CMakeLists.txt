weft_test(onnx DEPENDS weft_model_loader)
