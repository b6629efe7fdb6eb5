"""Files: users' tables, the saved formats, and ONNX export."""
