"""Ways to run the network fast."""

ENGINES = ("auto", "torch", "triton", "onnx", "tensorrt")
PRECISIONS = ("auto", "float32", "bfloat16", "fp8", "int8")
