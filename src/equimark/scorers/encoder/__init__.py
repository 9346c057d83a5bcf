"""The kernel scorer joined with a frozen pretrained encoder. It runs on ONNX Runtime, without torch."""
