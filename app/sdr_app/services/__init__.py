"""Application logic that depends on neither Gradio nor an HTTP server."""
