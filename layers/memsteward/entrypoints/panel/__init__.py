"""The "what I remember" panel: static files that call the API with the key in their link."""
