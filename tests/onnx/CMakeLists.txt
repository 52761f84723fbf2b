weft_test(onnx DEPENDS weft_model_loader)
target_sources(onnx_test PRIVATE ../io/loopback_server.cpp)
