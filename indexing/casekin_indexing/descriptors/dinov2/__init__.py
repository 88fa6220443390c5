"""DINOv2 (Oquab et al., 2023) on onnxruntime: its published weights and its layers."""
