"""The network's stages as ONNX graphs, and ONNX Runtime to run them."""
