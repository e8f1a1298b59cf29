"""The Gradio app: tabs, custom components and the API."""
