weft_test(tflite DEPENDS weft_model_loader)
target_sources(tflite_test PRIVATE ../io/loopback_server.cpp)
