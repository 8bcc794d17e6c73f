"""The stored policy that users load, and its ONNX export. Loading needs NumPy alone."""
